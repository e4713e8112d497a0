/* The report of perfbpf check. */
#pragma once

#include <stdio.h>

#include "profile/results/gate.h"

void render_gate_text(FILE *out, const struct gate_report *report, bool colour);
void render_gate_json(FILE *out, const struct gate_report *report);
