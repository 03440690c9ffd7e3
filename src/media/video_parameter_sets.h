/* The parameter sets of H.264 and HEVC, which a stream may change in any packet. */
#ifndef VIT22_MEDIA_VIDEO_PARAMETER_SETS_H
#define VIT22_MEDIA_VIDEO_PARAMETER_SETS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    bool is_hevc;
    const uint8_t *header; /* the track's extradata, which says how a packet's units are parted */
    size_t header_size;
} unit_format;

/* A bit for each kind of set that precedes the packet's first slice. */
unsigned parameter_sets_in(unit_format format, const uint8_t *packet, size_t size);

#endif
