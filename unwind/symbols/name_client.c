#include "unwind/symbols/name_client.h"

#include "unwind/symbols/debug_info.h"
#include "unwind/symbols/die.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

struct NameClient {
    Fd parser; /* -1 once it has failed */
    GStringChunk *files;
};

static Fd descriptor_of(const ElfFile *file)
{
    return file ? file->fd : -1;
}

NameClient *name_client_new(NameServer *server, NameFiles files)
{
    NameClient *client = g_new(NameClient, 1);
    client->parser =
        name_server_connect(server, files.own->fd, descriptor_of(files.debug), descriptor_of(files.shared));
    client->files = g_string_chunk_new(1024);
    name_files_clear(&files);
    return client;
}

void name_client_free(NameClient *client)
{
    fd_close(&client->parser);
    g_string_chunk_free(client->files);
    g_free(client);
}

bool name_client_has_failed(const NameClient *client)
{
    return client->parser < 0;
}

/* An empty answer if there is none. */
static GVariant *ask(NameClient *client, NameTopic topic, uint64_t address)
{
    const NameQuestion question = {topic, address};
    g_autofree char *packet = g_malloc(MAX_NAME_ANSWER_SIZE);
    ssize_t size = 0;
    if (send(client->parser, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0)
        size = TEMP_FAILURE_RETRY(recv(client->parser, packet, MAX_NAME_ANSWER_SIZE, 0));
    if (size <= 0)
        fd_close(&client->parser);
    g_autoptr(GBytes) bytes = g_bytes_new(packet, (size_t)MAX(size, 0));
    return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(NAME_ANSWER_TYPE), bytes, false));
}

GArray *name_client_lines(NameClient *client, uint64_t address)
{
    g_autoptr(GVariant) answer = ask(client, ASK_LINES, address);
    g_autoptr(GVariant) list = g_variant_get_child_value(answer, 3);
    g_string_chunk_clear(client->files);
    GArray *lines = source_lines_new();
    for (size_t i = 0; i < g_variant_n_children(list) && i <= DIE_MAX_DEPTH; i++) {
        const char *function, *file;
        SourceLine line;
        g_variant_get_child(list, i, "(^&ay^&ayu)", &function, &file, &line.line);
        line.function = *function ? g_strdup(function) : NULL;
        line.file = *file ? g_string_chunk_insert(client->files, file) : NULL;
        g_array_append_val(lines, line);
    }
    return lines;
}

bool name_client_function_at(NameClient *client, uint64_t address, CodeRange *function)
{
    g_autoptr(GVariant) answer = ask(client, ASK_FUNCTION, address);
    g_variant_get_child(answer, 0, "t", &function->start);
    g_variant_get_child(answer, 1, "t", &function->end);
    return function->start <= address && address < function->end;
}

char *name_client_variable(NameClient *client, uint64_t address)
{
    g_autoptr(GVariant) answer = ask(client, ASK_VARIABLE, address);
    const char *name;
    g_variant_get_child(answer, 2, "^&ay", &name);
    return *name ? g_strdup(name) : NULL;
}
