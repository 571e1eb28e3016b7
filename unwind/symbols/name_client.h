/* Asks a parser of name_server.h what module_names.h would say. Its answers are distrusted like the file. */
#pragma once

#include "unwind/symbols/name_server.h"
#include "unwind/target/debug_file.h"

typedef struct NameClient NameClient;

/* Takes the files, which must have kept their descriptors. */
NameClient *name_client_new(NameServer *server, NameFiles files);
void name_client_free(NameClient *client);

/* The lines' files live until the next call of this function. */
GArray *name_client_lines(NameClient *client, uint64_t address);
bool name_client_function_at(NameClient *client, uint64_t address, CodeRange *function);
char *name_client_variable(NameClient *client, uint64_t address);

/* Once the parser has ended or has not answered in time, every address is unknown. */
bool name_client_has_failed(const NameClient *client);
