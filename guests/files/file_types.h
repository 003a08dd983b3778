/* The names that grep's `type` takes. */
#pragma once

/* The glob of a type's files. The call ends if there is no such type. */
const char *file_type_glob(const char *name);
