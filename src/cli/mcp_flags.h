/* The flags of `hutch mcp`, which hutch-http reads again. */
#pragma once

enum { HTTP_FLAG, NO_TOKEN_FLAG, NAME_FLAG };

#define MCP_OWN_FLAGS                                                                              \
    {                                                                                              \
        [HTTP_FLAG] = {"http", true}, [NO_TOKEN_FLAG] = {"no-token"}, [NAME_FLAG] = {"name", true} \
    }
