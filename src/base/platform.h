/* Which system this build is for. src/macos holds all else that differs. */
#pragma once

#ifdef HUTCH_MACOS
enum { IS_FOR_MACOS = 1 };
#else
enum { IS_FOR_MACOS = 0 };
#endif
