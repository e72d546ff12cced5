/* A bare PMIx client: put, commit, fence, get from the next rank, fence.
 *
 *   pmix_exchange [MODE]
 *     missing-key  rank 0 gets a key that nobody put
 *     wrong-rank   rank 0 asks itself for a key that rank 1 put
 *     wrong-peer   rank 0 asks rank 2 for it (use 3+ ranks)
 *     no-commit    rank 1 never commits and there is no first fence, so rank 0's get has to wait
 *     fence-sets   rank 0 fences with ranks {0,1}, the others with the whole job (use 3+ ranks)
 *     lookup       rank 0 publishes a name, and rank 1 looks it up and then waits for one that nobody publishes
 */
#include <pmix.h>
#include <stdio.h>
#include <string.h>

static pmix_proc_t me;

static pmix_status_t check(const char* what, pmix_status_t status) {
  if (status != PMIX_SUCCESS) fprintf(stderr, "rank %u: %s: %s\n", me.rank, what, PMIx_Error_string(status));
  return status;
}

static void publish_or_look_up(const pmix_value_t* value) {
  pmix_info_t name = {.key = "lab.port", .value = *value};
  pmix_info_t wait = {.key = PMIX_WAIT, .value = {.type = PMIX_BOOL, .data.flag = true}};
  pmix_pdata_t published = {.key = "lab.port"}, absent = {.key = "lab.absent"};
  if (me.rank == 0) check("publish", PMIx_Publish(&name, 1));
  if (me.rank != 1) return;
  check("lookup", PMIx_Lookup(&published, 1, &wait, 1));
  check("lookup", PMIx_Lookup(&absent, 1, &wait, 1));
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  if (check("init", PMIx_Init(&me, NULL, 0))) return 1;

  pmix_proc_t job, next, pair[2];
  pmix_value_t *value, card = {.type = PMIX_UINT32, .data.uint32 = me.rank};
  PMIX_LOAD_PROCID(&job, me.nspace, PMIX_RANK_WILDCARD);
  if (check("job size", PMIx_Get(&job, PMIX_JOB_SIZE, NULL, 0, &value))) return 1;
  PMIX_LOAD_PROCID(&next, me.nspace, (me.rank + 1) % value->data.uint32);
  PMIX_LOAD_PROCID(&pair[0], me.nspace, 0);
  PMIX_LOAD_PROCID(&pair[1], me.nspace, 1);

  int no_commit = !strcmp(mode, "no-commit");
  check("put", PMIx_Put(PMIX_GLOBAL, "lab.card", &card));
  if (me.rank == 1) check("put", PMIx_Put(PMIX_GLOBAL, "lab.only", &card));
  if (!no_commit || me.rank != 1) check("commit", PMIx_Commit());

  pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data.flag = true}};
  if (!strcmp(mode, "fence-sets") && me.rank == 0)
    check("fence", PMIx_Fence(pair, 2, &collect, 1));
  else if (!no_commit)
    check("fence", PMIx_Fence(&job, 1, &collect, 1));

  if (!strcmp(mode, "lookup")) publish_or_look_up(&card);

  const char* key = !strcmp(mode, "missing-key") && me.rank == 0 ? "lab.missing" : "lab.card";
  if (!strncmp(mode, "wrong-", 6) && me.rank == 0) {
    key = "lab.only";
    next.rank = !strcmp(mode, "wrong-rank") ? 0 : 2;
  }
  /* Under Slurm a get from a rank that has left hangs too, which would be a second fault in some runs. */
  pmix_status_t got = no_commit && me.rank == 1 ? PMIX_SUCCESS : check(key, PMIx_Get(&next, key, NULL, 0, &value));
  check("last fence", PMIx_Fence(&job, 1, NULL, 0));
  if (me.rank == 0 && got == PMIX_SUCCESS) puts("exchanged");
  PMIx_Finalize(NULL, 0);
  return got != PMIX_SUCCESS;
}
