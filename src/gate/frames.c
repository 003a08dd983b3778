#include "gate/frames.h"

#include <endian.h>

enum { FINAL = 0x80, EXTENDED = 0x70, CONTROL = 0x08, OPCODE = 0x0f, KEYED = 0x80 };
enum { SHORT_SIZE = 126, LONG_SIZE = 127, LARGEST_WHOLE_FRAME = 256 << 10 };

static size_t size_of_head(const struct frames *frames) {
    if (frames->head_size < 2 || frames->head[1] < SHORT_SIZE)
        return 2;
    return frames->head[1] == SHORT_SIZE ? 4 : 10;
}

static bool begin_frame(struct frames *frames) {
    const uint8_t *head = frames->head;
    frames->left = frames->head_size == 2 ? head[1] : 0;
    for (size_t i = 2; i < frames->head_size; i++)
        frames->left = frames->left << 8 | head[i];
    if (!(head[0] & CONTROL) && head[0] & OPCODE)
        frames->opcode = head[0] & OPCODE;
    return !(head[0] & EXTENDED) && !(head[1] & KEYED) &&
           (!(head[0] & CONTROL) || frames->left < SHORT_SIZE);
}

/* The masker may hold bytes back, so a message's frames are not the size that they came in. */
static void put_frame(struct frames *frames, uint8_t first_byte, struct buffer *into) {
    size_t size = frames->masked.length;
    size_t size_bytes = size < SHORT_SIZE ? 0 : size <= UINT16_MAX ? 2 : 8;
    uint8_t head[] = {first_byte, (uint8_t)(!size_bytes       ? size
                                            : size_bytes == 2 ? SHORT_SIZE
                                                              : LONG_SIZE)};
    uint64_t long_size = htobe64(size);
    buffer_put(into, head, sizeof head);
    buffer_put(into, (const char *)(&long_size + 1) - size_bytes, size_bytes);
    buffer_put(into, frames->masked.data, size);
    frames->masked.length = 0;
}

static bool take_payload(struct frames *frames, const char *data, size_t size,
                         struct buffer *into) {
    bool is_control = frames->head[0] & CONTROL, frame_ends = !(frames->left -= size);
    bool message_ends = frame_ends && frames->head[0] & FINAL;
    struct reader masked =
        masker_take(is_control ? &frames->control : &frames->message, data, size, message_ends);
    frames->masked.limit = SIZE_MAX / 2;
    buffer_put(&frames->masked, masked.at, masked.left);
    if (is_control && frame_ends) {
        put_frame(frames, frames->head[0], into);
    } else if (frame_ends || frames->masked.length > LARGEST_WHOLE_FRAME) {
        put_frame(frames, frames->opcode | (message_ends ? FINAL : 0), into);
        frames->opcode = 0;
    }
    frames->head_size = frame_ends ? 0 : frames->head_size;
    return !masked.failed && !frames->masked.failed;
}

bool frames_mask(struct frames *frames, const char *data, size_t size, struct buffer *for_guest) {
    for (const char *end = data + size; data < end;) {
        if (frames->head_size < size_of_head(frames)) {
            frames->head[frames->head_size++] = (uint8_t)*data++;
            if (frames->head_size < size_of_head(frames))
                continue;
            if (!begin_frame(frames))
                return false;
        }
        size_t taken = frames->left < (size_t)(end - data) ? frames->left : (size_t)(end - data);
        if (!take_payload(frames, data, taken, for_guest))
            return false;
        data += taken;
    }
    return true;
}

void frames_free(struct frames *frames) {
    masker_free(&frames->message);
    masker_free(&frames->control);
    buffer_free(&frames->masked);
}
