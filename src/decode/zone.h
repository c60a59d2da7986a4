/* zone.h: time zone regions, from the system's tzdata (TZDIR, else /usr/share/zoneinfo). A zone is
 * read once and lives as long as the process. Safe on any thread. */
#pragma once
#include "decode/canonical.h"

typedef struct Zone Zone;

/* In any letter case. NULL when tzdata has no such region. */
const Zone *zone_named(Str name);
/* By the number that Oracle stores in a TIMESTAMP WITH TIME ZONE. NULL when it is not known. */
const Zone *zone_by_id(unsigned id);

/* The offset at an instant, in whole minutes as Oracle has it. */
int zone_offset_at_utc(const Zone *zone, const DateTime *utc);
/* The offset of a local time. An hour that happens twice is told apart by the abbreviation, such as
 * CEST, and without one is the later, as Oracle reads it. */
int zone_offset_at_local(const Zone *zone, const DateTime *local, Str abbreviation);

/* Reads +05:30, -3:00 or Z. */
bool zone_parse_offset(Str text, int *minutes);
