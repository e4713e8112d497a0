#pragma once

/* The CPU timer calls it when it interrupts the target. */
int cut_long_slice(void);
