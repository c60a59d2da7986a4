/* prometheus.h: the metrics in Prometheus's text format. Never waits on the database or the
 * destination. Any thread. */
#pragma once
#include "base/buf.h"
#include "console/monitor.h"

void prometheus_write(Monitor *monitor, Buf *out);
