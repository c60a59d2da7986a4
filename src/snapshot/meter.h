/* meter.h: shows how far snapshots have come: as a bar on a terminal, as periodic lines otherwise,
 * and on the board. It counts from when one became pending until none is. Main thread. */
#pragma once
#include "snapshot/schedule.h"

typedef struct Meter {
    bool draws_bar;
    bool is_running;
    size_t finished_tables;
    uint64_t finished_rows; /* of those tables */
    uint64_t read_rows;     /* since it began to run */
    int64_t since_ms;
    int64_t post_due_ms;
    int64_t line_due_ms;
} Meter;

Meter meter_make(const Config *config);
/* Cheap unless a report is due. */
void meter_tick(Meter *meter, Schedule *schedule);
/* Takes the bar and the board's section away. */
void meter_clear(Meter *meter);
