#include "media/video_parameter_sets.h"

/* Of the length before each unit; 0 where start codes part them instead. */
static size_t length_bytes(unit_format format)
{
    size_t at = format.is_hevc ? 21 : 4;
    return format.header_size > at && format.header[0] == 1 ? (format.header[at] & 3U) + 1 : 0;
}

static size_t after_start_code(const uint8_t *packet, size_t size, size_t at)
{
    while (at + 3 < size && (packet[at] != 0 || packet[at + 1] != 0 || packet[at + 2] != 1))
        at++;
    return at + 3;
}

unsigned parameter_sets_in(unit_format format, const uint8_t *packet, size_t size)
{
    size_t prefix = length_bytes(format), unit;
    unsigned found = 0;
    for (size_t at = 0; (unit = prefix ? at + prefix : after_start_code(packet, size, at)) < size;) {
        int type = format.is_hevc ? packet[unit] >> 1 & 63 : packet[unit] & 31, first_set = format.is_hevc ? 32 : 7;
        if (type < (format.is_hevc ? 32 : 6))
            break;
        if (type >= first_set && type <= first_set + 1 + format.is_hevc)
            found |= 1U << (type - first_set);
        size_t length = 0;
        for (size_t i = at; prefix && i < unit; i++)
            length = length << 8 | packet[i];
        at = length < size ? unit + length : size;
    }
    return found;
}
