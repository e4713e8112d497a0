/* The output of `perfbpf doctor`. */
#pragma once

#include "profile/diagnosis.h"
#include "render/text/page.h"

void doctor_text(const struct page *page, const struct diagnosis *diagnosis);
void doctor_json(const struct page *page, const struct diagnosis *diagnosis);
