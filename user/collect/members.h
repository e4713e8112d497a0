/* Keeps up with the target's threads: passes of the task iterator, exits, and moves. */
#pragma once

#include "collect/collector.h"

/* Adopts the target's tasks, once the programs are loaded. */
int members_find(struct collector *collector, struct error *err);
/* Runs the task iterator once over every task. */
int members_visit(struct collector *collector, enum pass pass, struct error *err);
/* Takes in exits and moves between cgroups. Returns when it will, if it has put that off. */
uint64_t members_step(struct collector *collector, uint64_t now_ns);
/* After the last pass. Returns how many exiting threads have not reported in time. */
int64_t members_await_exits(struct collector *collector);
/* Sums up the exited processes that are too many to list. */
void members_fold(struct collector *collector);
