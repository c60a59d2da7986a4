/* queue.h: a first-in, first-out queue between threads, bounded in bytes. An empty queue admits any
 * one item, so an item larger than the bound cannot block for ever. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Queue Queue;

#define QUEUE_FOREVER INT64_MAX

Queue *queue_new(size_t max_bytes);
/* Hands any items still queued to release. */
void queue_free(Queue *queue, void (*release)(void *item));

/* Waits for room. False, with the item still the caller's, once the queue is closed. */
bool queue_push(Queue *queue, void *item, size_t bytes);
/* NULL when the time is up, or when the queue is closed and empty. */
void *queue_pop(Queue *queue, int64_t timeout_ms);
/* Refuses further pushes and wakes everyone. Queued items can still be popped. */
void queue_close(Queue *queue);
/* Closed and empty. */
bool queue_is_finished(Queue *queue);
