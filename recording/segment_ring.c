#include "recording/segment_ring.h"

#include "recording/excerpt.h"
#include "recording/joiner.h"
#include "recording/progress.h"
#include "recording/record.h"

typedef struct {
    EventSink sink;
    GByteArray *records;
    RecordHistory history;
} ChunkEncoder;

struct SegmentRing {
    EventSink sink;
    uint64_t window_ns;
    GArray *chunks;      /* of RingChunk, oldest first */
    ChunkEncoder next;   /* the chunk being filled */
    bool starts_segment; /* that chunk does */
    Joiner *joiner;      /* of the open segment: it joins the ring's recap to the sender's stream */
};

static RingChunk *chunk_at(const SegmentRing *ring, guint index)
{
    return &g_array_index(ring->chunks, RingChunk, index);
}

static uint64_t time_at(const SegmentRing *ring, guint index)
{
    return chunk_at(ring, index)->progress.time_ns;
}

/* The chunk at whose end the window begins. However long the latest interval is, the window has it. */
static guint window_start(const SegmentRing *ring)
{
    guint last = ring->chunks->len - 1, index = 0;
    while (index < last && time_at(ring, index + 1) < time_at(ring, last) &&
           (time_at(ring, index) + time_at(ring, index + 1)) / 2 + ring->window_ns < time_at(ring, last))
        index++;
    return index;
}

static guint segment_start(const SegmentRing *ring, guint index)
{
    while (!chunk_at(ring, index)->starts_segment)
        index--;
    return index;
}

void ring_chunk_play(const RingChunk *chunk, EventSink *sink)
{
    Cursor records = cursor_over(g_bytes_get_data(chunk->records, NULL), g_bytes_get_size(chunk->records));
    RecordHistory history = {0};
    for (const Event *event; records.left > 0 && !record_read(&records, &history, &event);)
        sink->accept(sink, event);
}

static void decode_from(const SegmentRing *ring, guint index, EventSink *sink)
{
    for (; index < ring->chunks->len; index++)
        ring_chunk_play(chunk_at(ring, index), sink);
}

/* end_chunk stores each PROGRESS, since the joiner drops the one that ends a recap. */
static bool encode(EventSink *sink, const Event *event)
{
    ChunkEncoder *encoder = (ChunkEncoder *)sink;
    if (event->type != EVENT_PROGRESS && event->type != EVENT_END)
        record_append(encoder->records, &encoder->history, event);
    return true;
}

static void end_chunk(SegmentRing *ring, ProgressEvent progress)
{
    GByteArray *records = ring->next.records;
    record_append(records, &ring->next.history, &(Event){EVENT_PROGRESS, .progress = progress});
    RingChunk chunk = {
        .number = ring->chunks->len ? chunk_at(ring, ring->chunks->len - 1)->number + 1 : 0,
        .records = g_bytes_new(records->data, records->len),
        .progress = progress,
        .starts_segment = ring->starts_segment,
    };
    g_array_append_val(ring->chunks, chunk);
    g_byte_array_set_size(records, 0);
    ring->next.history = (RecordHistory){0};
    ring->starts_segment = false;
    g_array_remove_range(ring->chunks, 0, segment_start(ring, window_start(ring)));
}

static void carry_over(const SegmentRing *ring, EventSink *sink)
{
    guint last = ring->chunks->len - 1;
    g_autoptr(Excerpt) rest = excerpt_new(time_at(ring, last), UINT64_MAX);
    decode_from(ring, segment_start(ring, last), excerpt_sink(rest));
    excerpt_send(rest, 0, sink);
}

static void start_segment(SegmentRing *ring, const Event *start)
{
    g_clear_pointer(&ring->joiner, joiner_free);
    ring->joiner = joiner_new(&ring->next.sink);
    ring->starts_segment = true;
    EventSink *segment = joiner_sink(ring->joiner);
    if (ring->chunks->len > 0)
        carry_over(ring, segment);
    segment->accept(segment, start);
    if (ring->chunks->len == 0)
        end_chunk(ring, (ProgressEvent){0});
}

static bool accept_event(EventSink *sink, const Event *event)
{
    SegmentRing *ring = (SegmentRing *)sink;
    if (event->type == EVENT_START)
        start_segment(ring, event);
    else
        joiner_sink(ring->joiner)->accept(joiner_sink(ring->joiner), event);
    if (event->type == EVENT_PROGRESS || event->type == EVENT_END)
        end_chunk(ring, event->progress);
    return true;
}

static void chunk_clear(gpointer chunk)
{
    g_bytes_unref(((RingChunk *)chunk)->records);
}

SegmentRing *segment_ring_new(uint64_t window_ns)
{
    SegmentRing *ring = g_new(SegmentRing, 1);
    *ring = (SegmentRing){
        .sink.accept = accept_event,
        .window_ns = window_ns,
        .chunks = g_array_new(FALSE, FALSE, sizeof(RingChunk)),
        .next = {.sink.accept = encode, .records = g_byte_array_new()},
    };
    g_array_set_clear_func(ring->chunks, chunk_clear);
    return ring;
}

void segment_ring_free(SegmentRing *ring)
{
    g_clear_pointer(&ring->joiner, joiner_free);
    g_byte_array_unref(ring->next.records);
    g_array_unref(ring->chunks);
    g_free(ring);
}

EventSink *segment_ring_sink(SegmentRing *ring)
{
    return &ring->sink;
}

SegmentRing *segment_ring_snapshot(const SegmentRing *ring)
{
    SegmentRing *snapshot = segment_ring_new(ring->window_ns);
    g_array_append_vals(snapshot->chunks, ring->chunks->data, ring->chunks->len);
    for (guint i = 0; i < ring->chunks->len; i++)
        g_bytes_ref(chunk_at(ring, i)->records);
    return snapshot;
}

const RingChunk *segment_ring_chunk(const SegmentRing *ring, uint64_t number)
{
    uint64_t index = number - MIN(number, chunk_at(ring, 0)->number);
    return index < ring->chunks->len ? chunk_at(ring, (guint)index) : NULL;
}

uint64_t segment_ring_end_ns(const SegmentRing *ring)
{
    return time_at(ring, ring->chunks->len - 1);
}

static void play_between(const SegmentRing *ring, guint first, guint last, EventSink *sink)
{
    const ProgressEvent *from = &chunk_at(ring, first)->progress;
    const ProgressEvent *to = &chunk_at(ring, last)->progress;
    guint start = segment_start(ring, first);
    bool is_one_segment = start == segment_start(ring, ring->chunks->len - 1);
    g_autoptr(Excerpt) window = excerpt_new(from->time_ns, to->time_ns);
    g_autoptr(Joiner) joiner = is_one_segment ? NULL : joiner_new(excerpt_sink(window));
    decode_from(ring, start, joiner ? joiner_sink(joiner) : excerpt_sink(window));
    excerpt_send(window, from->time_ns, sink);
    sink->accept(sink, &(Event){EVENT_END, .progress = progress_between(from, to)});
}

void segment_ring_play(const SegmentRing *ring, EventSink *sink)
{
    play_between(ring, window_start(ring), ring->chunks->len - 1, sink);
}

uint64_t segment_ring_play_span(const SegmentRing *ring, uint64_t from_ns, uint64_t to_ns, EventSink *sink)
{
    guint last = ring->chunks->len - 1;
    while (last > 0 && time_at(ring, last - 1) >= to_ns)
        last--;
    guint first = last;
    while (first > 0 && time_at(ring, first) > from_ns)
        first--;
    play_between(ring, first, last, sink);
    return time_at(ring, first);
}
