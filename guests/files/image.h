/* Images that models accept, as image blocks. */
#pragma once

#include "location.h"
#include "source.h"

/* If the file that `source` has begun is an image, makes it the reply and returns true. */
bool image_reply(const struct location *file, struct source *source);
