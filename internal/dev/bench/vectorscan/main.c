// Vectorscan matching a list of expressions and doing nothing else: no
// decoding, no judging of matches, no output. It shows how fast scanning can be.
//
//   vectorscan compile < EXPRESSIONS > DATABASE
//   vectorscan scan DATABASE < TEXT
//   vectorscan version
#include <hs/hs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { max_rules = 4096, block_size = 256 << 10 };

static void check(int ok, const char *what) {
  if (!ok) {
    fprintf(stderr, "vectorscan: %s\n", what);
    exit(1);
  }
}

static void compile(void) {
  static const char *expressions[max_rules];
  static unsigned flags[max_rules], ids[max_rules];
  unsigned count = 0;
  size_t size = 0;
  for (char *line = NULL; getline(&line, &size, stdin) > 0; count++) {
    check(count < max_rules, "too many expressions");
    expressions[count] = strndup(line, strcspn(line, "\n"));
    flags[count] = HS_FLAG_MULTILINE;
    ids[count] = count;
  }
  hs_database_t *database;
  hs_compile_error_t *error;
  // What it finds too large, it may replace by a looser expression.
  while (hs_compile_multi(expressions, flags, ids, count, HS_MODE_BLOCK, NULL, &database, &error) != HS_SUCCESS) {
    check(error->expression >= 0 && !(flags[error->expression] & HS_FLAG_PREFILTER), error->message);
    fprintf(stderr, "vectorscan: loosening expression %d: %s\n", error->expression + 1, error->message);
    flags[error->expression] |= HS_FLAG_PREFILTER;
  }
  char *bytes;
  check(hs_serialize_database(database, &bytes, &size) == HS_SUCCESS && fwrite(bytes, 1, size, stdout) == size, "cannot write the database");
}

static int count_match(unsigned id, unsigned long long from, unsigned long long to, unsigned flags, void *matches) {
  (void)id, (void)from, (void)to, (void)flags;
  ++*(unsigned long *)matches;
  return 0;
}

static void scan(const char *path) {
  static char bytes[64 << 20], block[block_size];
  FILE *file = fopen(path, "rb");
  check(file != NULL, "cannot open the database");
  hs_database_t *database;
  hs_scratch_t *scratch = NULL;
  check(hs_deserialize_database(bytes, fread(bytes, 1, sizeof bytes, file), &database) == HS_SUCCESS, "cannot read the database");
  check(hs_alloc_scratch(database, &scratch) == HS_SUCCESS, "out of memory");
  unsigned long matches = 0;
  for (size_t size; (size = fread(block, 1, sizeof block, stdin)) > 0;) {
    check(hs_scan(database, block, size, 0, scratch, count_match, &matches) == HS_SUCCESS, "the scan failed");
  }
  printf("%lu\n", matches);
}

int main(int argc, char **argv) {
  if (argc == 2 && strcmp(argv[1], "compile") == 0) {
    compile();
  } else if (argc == 3 && strcmp(argv[1], "scan") == 0) {
    scan(argv[2]);
  } else {
    check(argc == 2 && strcmp(argv[1], "version") == 0, "give compile, scan DATABASE or version");
    printf("Vectorscan %.*s\n", (int)strcspn(hs_version(), " "), hs_version());
  }
  return 0;
}
