/* A runner's loop for native calls: start the program, wait for it, end what it leaves behind. */
#pragma once

/* Returns when init closes the socket. */
void native_serve(void);
