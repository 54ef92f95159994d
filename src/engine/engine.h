/* What engine.c adds to the engine. row.rs declares the same for Rust. */

typedef struct {
  int type;        /* SQLITE_INTEGER and so on */
  unsigned length; /* Of a text or a blob, and otherwise 0 */
  union {
    sqlite3_int64 integer;
    double real;
    const void *bytes;
  } as;
} litesh_value;

/* Fills `values` from the current row. Fails only for want of memory. */
int litesh_read_row(sqlite3_stmt *statement, litesh_value *values, int count);

/* Binds `values` without copying them. A NULL leaves its parameter as it is. */
int litesh_bind_row(sqlite3_stmt *statement, const litesh_value *values, int count);
