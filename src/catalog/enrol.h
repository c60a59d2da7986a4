/* enrol.h: tables that join by the settings or by an operator's word, rather than by mined DDL.
 * They join at an SCN at which their definition was read, which may lie ahead of the position. */
#pragma once
#include "catalog/private.h"

/* Captures a selected name that no DDL has brought, if it still leads to that object (or to any,
 * for 0). */
bool enrol_late(Catalog *catalog, Scope *scope, ObjectName name, uint32_t object_id, Error *err);
