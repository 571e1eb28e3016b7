#include "cli/watch/segment_copier.h"

#include "recording/file_encoder.h"

struct SegmentCopier {
    Folder *folder;
    FileEncoder *encoder;   /* its bytes are yet to be written */
    bool starts_file;       /* they do */
    bool lacks_end;         /* the encoder has had START, and no END since */
    uint64_t next_number;   /* of the ring's chunks */
    ProgressEvent progress; /* of the last chunk */
};

SegmentCopier *segment_copier_new(Folder *folder)
{
    SegmentCopier *copier = g_new(SegmentCopier, 1);
    *copier = (SegmentCopier){.folder = folder, .encoder = file_encoder_new()};
    return copier;
}

void segment_copier_free(SegmentCopier *copier)
{
    file_encoder_free(copier->encoder);
    g_free(copier);
}

static bool flush(SegmentCopier *copier, GError **error)
{
    GByteArray *bytes = copier->encoder->bytes;
    if (bytes->len &&
        !(copier->starts_file ? folder_start_segment : folder_extend_segment)(copier->folder, bytes, error))
        return false;
    g_byte_array_set_size(bytes, 0);
    copier->starts_file = false;
    return true;
}

bool segment_copier_finish(SegmentCopier *copier, GError **error)
{
    if (copier->lacks_end)
        copier->encoder->sink.accept(&copier->encoder->sink,
                                     &(Event){.type = EVENT_END, .progress = copier->progress});
    copier->lacks_end = false;
    return flush(copier, error);
}

static bool copy_chunk(SegmentCopier *copier, const RingChunk *chunk, GError **error)
{
    bool follows = chunk->number == copier->next_number;
    if (!follows) /* the file stays as it is: it may be what cannot be written */
        g_byte_array_set_size(copier->encoder->bytes, 0);
    else if (!(chunk->starts_segment ? segment_copier_finish : flush)(copier, error))
        return false;
    if (chunk->starts_segment) {
        copier->encoder->origin = chunk->progress;
        copier->encoder->continues = follows && chunk->number > 0;
        copier->starts_file = copier->lacks_end = true;
    }
    ring_chunk_play(chunk, &copier->encoder->sink);
    copier->next_number = chunk->number + 1;
    copier->progress = chunk->progress;
    return true;
}

bool segment_copier_update(SegmentCopier *copier, const SegmentRing *ring, GError **error)
{
    for (const RingChunk *chunk; (chunk = segment_ring_chunk(ring, copier->next_number));)
        if (!copy_chunk(copier, chunk, error))
            return false;
    return flush(copier, error);
}
