/* The output of `perfbpf doctor`. */
#pragma once

#include "profile/results/diagnosis.h"
#include "render/text/page.h"

void doctor_text(const struct page *page, const struct diagnosis *diagnosis);
void doctor_json(const struct page *page, const struct diagnosis *diagnosis);
