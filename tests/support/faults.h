/* Makes the Nth write, sync or rename in the store go wrong, whichever library makes it. */
#pragma once

#include <stdbool.h>

enum fault { FAULT_ONCE, FAULT_FROM_THEN_ON, FAULT_KILL };

void faults_arm(enum fault fault, int countdown);
bool faults_disarm(void); /* whether it struck */
