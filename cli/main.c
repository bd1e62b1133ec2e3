/* Options and commands. */
#include "cli/command.h"

#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LEAST_MEMORY = 256 << 20, MOST_THREADS = 1024 };

static const char help[] =
    "Usage: cuboidfs COMMAND [-o OPTION,...] ARGUMENT...\n"
    "Answers SQL on files, lakes and databases from precomputed aggregates.\n"
    "\n"
    "  init PROJECT FILE...             write a project, models and indexes for these files or URLs\n"
    "  tune [--dry-run] PATH [FILE.sql...]\n"
    "                                   fit them to the saved queries, the history and these files\n"
    "  import-kylin METADATA_FOLDER PROJECT\n"
    "                                   write Apache Kylin 5's models and indexes as ours\n"
    "  mount [-f] WORKSPACE MOUNTPOINT  show the workspace, with results beside each .sql file;\n"
    "                                   -f stays in the foreground; fusermount3 -u unmounts\n"
    "  serve WORKSPACE                  answer over PostgreSQL's protocol and HTTP, without a mount\n"
    "  user add WORKSPACE NAME [--group G]... [--admin]\n"
    "                                   give a login, or a new password; also remove, and list\n"
    "  build PATH                       land what topics have, build what is missing or outdated\n"
    "  build --spark MASTER PATH [-- OPTION...]\n"
    "                                   the same on Spark, with these spark-submit options\n"
    "  query [--format F] [--param NAME=VALUE]... [--watch] PATH [SQL]\n"
    "                                   answer one query, from standard input if not given;\n"
    "                                   F is csv, tsv, json, jsonl, md, xlsx, parquet,\n"
    "                                   excel.csv or plan.json; --watch prints each new answer\n"
    "  check PATH                       check definitions and saved queries\n"
    "\n"
    "PATH is a workspace, project or model folder.\n"
    "\n"
    "Options:\n"
    "  state=DIR     this machine's cuboids and history (WORKSPACE/.cuboidfs)\n"
    "  memory=SIZE   such as 2G (half of the machine's)\n"
    "  threads=N     for each query or build (all cores)\n"
    "  log=LEVEL     error, warning, info or debug (warning)\n"
    "  users=FILE    the logins (WORKSPACE/users.json)\n"
    "  store=DIR, store=s3://BUCKET/PREFIX\n"
    "                where several nodes share cuboids; state= is then this node's own\n"
    "  node=NAME, lease_seconds=N, cache=SIZE\n"
    "                its name (the host's), a builder's lease (10), its copies of cuboids (10G)\n"
    "  exact_size    mount: run a query on stat(), for programs that trust a file's size\n"
    "Of mount and serve:\n"
    "  elect         build while this node has the store's lease, and follow otherwise\n"
    "  follower      serve what another machine builds; follower=DIR if its store is elsewhere\n"
    "  redis=URL     share the result cache\n"
    "  postgres=[HOST:]PORT, http=[HOST:]PORT\n"
    "                where to listen; with neither, serve takes loopback's 5433 and 7070\n"
    "  tls_cert=FILE,tls_key=FILE, or insecure\n"
    "                needed to listen beyond loopback\n"
    "  max_connections=N, idle_seconds=N\n"
    "                for each of the two (2000); before an idle one is closed (28800)\n"
    "mount also takes libfuse's options, such as allow_other.\n"
    "\n"
    "Exit status: 0 done, 1 failed, 2 bad usage.\n";

static const struct command {
    const char *name, *usage;
    size_t least, most; /* arguments */
    int (*run)(struct invocation *);
} commands[] = {
    {"mount", "WORKSPACE MOUNTPOINT", 2, 2, command_mount},
    {"serve", "WORKSPACE", 1, 1, command_serve},
    {"user", "add|remove|list WORKSPACE [NAME]", 2, 3, command_user},
    {"import-kylin", "METADATA_FOLDER PROJECT", 2, 2, command_import_kylin},
    {"build", "PATH", 1, SIZE_MAX, command_build},
    {"task", "< TASK", 0, 0, command_task},
    {"query", "PATH [SQL]", 1, 2, command_query},
    {"check", "PATH", 1, 1, command_check},
    {"init", "PROJECT FILE...", 1, SIZE_MAX, command_init},
    {"tune", "[--dry-run] PATH [FILE.sql...]", 1, SIZE_MAX, command_tune},
};

int report_failure(const struct error *err) {
    struct buf text = {0};
    error_describe(err, &text);
    fprintf(stderr, "%s%s", err->file[0] ? "" : "cuboidfs: ", text.bytes);
    buf_free(&text);
    return STATUS_FAILED;
}

void report_in_project(const struct session *session, const struct error *err) {
    if (err->file[0])
        fprintf(stderr, "%s/", session_project(session));
    report_failure(err);
}

int report_usage(const char *format, ...) {
    va_list args;
    va_start(args, format);
    fputs("cuboidfs: ", stderr);
    vfprintf(stderr, format, args);
    fputs("\nTry cuboidfs --help.\n", stderr);
    va_end(args);
    return STATUS_USAGE;
}

const char *absolute_path(struct arena *arena, const char *path) {
    char *here = getcwd(NULL, 0);
    const char *absolute = path_join(arena, here ? here : "/", path);
    free(here);
    return absolute;
}

static struct cancel interrupted;

static void on_interrupt(int signal) {
    interrupted.requested = true;
}

const struct cancel *cancel_on_interrupt(void) {
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    return &interrupted;
}

static bool is_a_daemons(const char *option) {
    return name_listed(option, "follower elect") || text_starts(option, "follower=") || text_starts(option, "redis=") ||
           server_takes_option(option);
}

static int read_option(struct invocation *invocation, const struct command *command, const char *option) {
    const char *value = strchr(option, '=') ? strchr(option, '=') + 1 : "";
    int128 threads;
    if (text_starts(option, "state=") && *value) {
        invocation->options.state = absolute_path(invocation->arena, value);
    } else if (text_starts(option, "memory=")) {
        if (!size_parse(value, &invocation->options.memory) || invocation->options.memory < LEAST_MEMORY)
            return report_usage("memory takes a size of at least 256M, not \"%s\"", value);
    } else if (text_starts(option, "threads=")) {
        if (!number_parse(value, strlen(value), 0, &threads) || threads < 1 || threads > MOST_THREADS)
            return report_usage("threads takes a number from 1 to %d, not \"%s\"", MOST_THREADS, value);
        invocation->options.threads = (size_t)threads;
    } else if (text_starts(option, "log=")) {
        if (!log_set_level(value))
            return report_usage("log takes error, warning, info or debug, not \"%s\"", value);
    } else if (text_starts(option, "users=") && *value) {
        invocation->options.users = absolute_path(invocation->arena, value);
    } else if (cluster_takes_option(option)) {
        return cluster_read_option(invocation, option);
    } else if (command->run != command_mount && !(command->run == command_serve && is_a_daemons(option))) {
        return report_usage("%s has no option \"%s\"", command->name, option);
    } else if (text_equal(option, "follower") || text_starts(option, "follower=")) {
        invocation->follower = true;
        invocation->options.follows = *value ? absolute_path(invocation->arena, value) : NULL;
    } else if (text_equal(option, "elect")) {
        invocation->elects = true;
    } else if (text_starts(option, "redis=")) {
        invocation->options.redis = value;
    } else if (server_takes_option(option)) {
        struct error err;
        if (!server_read_option(&invocation->server, option, &err))
            return report_usage("%s", err.message);
    } else if (text_equal(option, "exact_size")) {
        invocation->exact_size = true;
    } else {
        PUSH(invocation->arena, invocation->fuse_options, option);
    }
    return STATUS_DONE;
}

static void add_parameter(struct invocation *invocation, const char *pair) {
    const char *name = pair + (*pair == '$'), *equals = strchr(name, '=');
    PUSH(
        invocation->arena, invocation->parameters,
        (struct parameter){.name = arena_slice(invocation->arena, name, (size_t)(equals - name)), .value = equals + 1});
}

static int run(struct invocation *invocation, const struct command *command, int count, char **words) {
    static const struct option long_options[] = {{"format", required_argument, NULL, 'F'},
                                                 {"spark", required_argument, NULL, 'S'},
                                                 {"param", required_argument, NULL, 'P'},
                                                 {"group", required_argument, NULL, 'G'},
                                                 {"admin", no_argument, NULL, 'A'},
                                                 {"dry-run", no_argument, NULL, 'D'},
                                                 {"watch", no_argument, NULL, 'W'},
                                                 {"help", no_argument, NULL, 'h'},
                                                 {0}};
    opterr = 0;
    /* SQL may start with a comment, which is no option. */
    int scanned = command->run == command_query && count > 2 && strpbrk(words[count - 1], " \n") &&
                          text_starts(words[count - 1], "--")
                      ? count - 1
                      : count;
    for (int flag; (flag = getopt_long(scanned, words, "o:fh", long_options, NULL)) != -1;) {
        strings options = flag == 'o' ? text_split(invocation->arena, optarg, ",") : (strings){0};
        EACH (option, options)
            if (read_option(invocation, command, *option) != STATUS_DONE)
                return STATUS_USAGE;
        if (flag == 'h')
            return fputs(help, stdout) < 0;
        if (flag == 'f' && command->run == command_mount)
            invocation->foreground = true;
        else if (flag == 'F' && command->run == command_query)
            invocation->format = optarg;
        else if (flag == 'W' && command->run == command_query)
            invocation->watches = true;
        else if (flag == 'D' && command->run == command_tune)
            invocation->is_dry_run = true;
        else if (flag == 'G' && command->run == command_user)
            PUSH(invocation->arena, invocation->groups, optarg);
        else if (flag == 'A' && command->run == command_user)
            invocation->is_admin = true;
        else if (flag == 'S' && command->run == command_build)
            invocation->spark = optarg;
        else if (flag == 'P' && command->run == command_query && strchr(optarg, '='))
            add_parameter(invocation, optarg);
        else if (flag == 'P' && command->run == command_query)
            return report_usage("--param takes NAME=VALUE, not \"%s\"", optarg);
        else if (flag != 'o')
            return report_usage("%s does not take %s, or it lacks its value", command->name,
                                words[optind - 1 - (strchr("FSPG", flag) && optarg == words[optind - 1])]);
    }
    for (int i = optind; i < count; i++)
        PUSH(invocation->arena, invocation->arguments, words[i]);
    if (invocation->arguments.len < command->least || invocation->arguments.len > command->most)
        return report_usage("usage: cuboidfs %s %s", command->name, command->usage);
    invocation->options.cluster.is_daemon = name_listed(command->name, "mount serve");
    return cluster_settle_options(invocation, name_listed(command->name, "mount serve build")) == STATUS_DONE
               ? command->run(invocation)
               : STATUS_USAGE;
}

int main(int count, char **words) {
    if (count < 2) {
        fputs(help, stderr);
        return STATUS_USAGE;
    }
    if (name_listed(words[1], "--help -h help"))
        return fputs(help, stdout) < 0;
    if (text_equal(words[1], "--version"))
        return printf("cuboidfs " VERSION " (DuckDB %s)\n", engine_duckdb_version()) < 0;
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is an error like a full disk */
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (!text_equal(commands[i].name, words[1]))
            continue;
        struct invocation invocation = {.arena = arena_new()};
        int status = run(&invocation, &commands[i], count - 1, words + 1);
        arena_free(invocation.arena);
        return status;
    }
    return report_usage("unknown command \"%s\"", words[1]);
}
