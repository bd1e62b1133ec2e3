/* The virtual files among a workspace's real ones: which names a folder has, and what each stands for. The same tables
 * serve lookup and listing. It knows nothing of FUSE, and computes nothing; content.h does. Any thread may use it. */
#pragma once

#include "engine/api/outline.h"
#include "engine/api/reports.h"
#include "fs/tree/backing.h"

struct tree {
    struct engine *engine;
    struct backing backing;
};

struct tree_folder {
    const struct tree *tree;
    struct arena *arena; /* for all that is found in it */
    const char *path;    /* from the workspace; NULL for that itself, and for a folder that is gone */
    bool is_real;
};

enum virtual_kind { VIRTUAL_FOLDER, VIRTUAL_CTL, VIRTUAL_REPORT, VIRTUAL_QUERY, VIRTUAL_CUBE };

struct virtual_file {
    enum virtual_kind kind;
    const char *folder; /* the path of the one that it is in */
    const char *project;
    const char *model; /* the one whose folder it is in or under, or NULL */
    const char *stem;  /* shared by the files of one run: a query's, a cube slice's, or a report */
    size_t output;     /* which of them: see result_names.h. A report's is 0 */
    enum report report;
    const char *sql_name;          /* of a query, in the same folder */
    const char *values;            /* of its parameters, as the name has them after the @; or NULL */
    const char *cube_path;         /* of a slice */
    bool yields_its_name;          /* to a real file that is made */
    const struct outline *outline; /* as it was found; NULL in a copy */
};

/* For a query's output, the caller is left to check that its SQL file exists. A real file of the name hides it. */
bool tree_find(struct tree_folder folder, const char *name, struct virtual_file *found);
/* Differs whenever its content may, but for a report that tells no problems. `sql` is a query's text, else NULL. */
uint64_t virtual_version(const struct virtual_file *file, const struct buf *sql);
struct virtual_file virtual_copy(struct arena *arena, const struct virtual_file *file);

struct tree_entry {
    const char *name;
    mode_t type; /* S_IFREG and so on */
};
typedef VEC(struct tree_entry) tree_entries;
/* The virtual entries beside these real ones. Only in a virtual folder does it matter who reads. */
tree_entries tree_list(struct tree_folder folder, tree_entries real, struct principal reader);
