/* The runtime's entry points, as compiled code calls them. Flag words and enumerations are in the `ferry-abi`
 * crate. Front ends put this text before preprocessed source, so it uses no preprocessor directive, and plain
 * `long` for 64 bits.
 *
 * A `site` is the text "FILE:LINE:COLUMN: DIRECTIVE" in static storage; so is a list item's `name`. In a template,
 * the site of a kernel's operation goes on with a tab and the instantiation, and a tab and the user's function object. */

/* ---- Device operations; host only. One directive builds one operation, then hands it to one finishing call,
 * which frees it. An operation copies all that it is given, so it may run later. */

void *__ferry_op_new(const char *site, long device, unsigned op_flags);

/* Adds the storage [begin, begin + bytes).
 *   base:    the address that kernels reach it through: that of its outermost array or structure, or the value of
 *            its base pointer. Items of one operation with one base share a block that keeps their distances.
 *   pointer: the address of that base pointer, or null. It is attached if it is itself present once every item of
 *            the operation is.
 * With no bytes, the item maps nothing and attaches `pointer` only if `begin` is present. That is also
 * OpenACC's `attach` clause, and on leaving its `detach`. */
void __ferry_op_map(void *op, const char *name, unsigned map_flags, const void *begin, long bytes, const void *base,
                    const void *pointer);
void __ferry_op_depend(void *op, unsigned depend_kind, const void *address);
void __ferry_op_async(void *op, long queue);
void __ferry_op_wait(void *op, long device, long queue);
/* One action clause of `interop`, which finishes with `sync`. `object` is the address of an `omp_interop_t`. */
void __ferry_op_interop(void *op, unsigned interop_flags, void *object);

/* Each appends one 8-byte kernel argument.
 *   address: `base` on the device: through this operation's item with that base, or else through the mapping
 *            that holds it or has it as its base. With none, `base` itself.
 *   value:   up to 8 bytes are the argument itself; more are passed as by `copy`.
 *   copy:    the address of a private copy that lasts as long as the kernel. */
void __ferry_op_arg_address(void *op, const void *base);
void __ferry_op_arg_value(void *op, const void *value, long bytes);
void __ferry_op_arg_copy(void *op, const void *value, long bytes);
/* The pointer at `offset` in the last `copy` argument is translated as by `address`. */
void __ferry_op_arg_translate(void *op, long offset);
/* The middle end emits this. `pointers` has a `long` slot and a name for each argument that the kernel only follows. */
void __ferry_op_followed(void *op, const void *pointers, long count);
/* The launch's size, each 0 if unknown: teams and threads per team asked for, and the outermost loop's length. */
void __ferry_op_size(void *op, long teams, long threads, unsigned long iterations);

/* Finishing calls. `launch` maps, runs the kernel and unmaps; the middle end emits it. `begin` opens a data region
 * and keeps the operation for `end`, which undoes the same items. `sync` moves no data. */
void __ferry_op_launch(void *op, void (*host_kernel)(const unsigned long *slots));
void __ferry_op_enter(void *op);
void __ferry_op_exit(void *op);
void __ferry_op_update(void *op);
void __ferry_op_sync(void *op);
void __ferry_op_begin(void *op);
void __ferry_op_end(void *op);
/* Between `begin` and `end`: `base` as `__ferry_op_arg_address` would pass it. Under OpenACC, absent data is an error
 * unless `map_flags` has IF_PRESENT. */
void *__ferry_op_device_address(void *op, const char *name, unsigned map_flags, const void *base);
/* The value of `__ferry_mark_copy` in a kernel launched on that device. */
unsigned __ferry_device_copy(long device);
/* Likewise for the device that an operation will use. */
unsigned __ferry_op_code_copy(void *op);
/* The same for `__ferry_mark_exact_copy`. */
unsigned __ferry_op_exact_copy(void *op);
/* What `__ferry_mark_has` would say in a kernel launched on that device. A device's own code asks about itself. */
int __ferry_device_has(const char *traits, long device);

/* The same for Fortran, where `part`, `holder` and `value` are Flang's descriptors, or null.
 *   map:    adds the elements of `part`, if it has storage. If they are not contiguous, what lies between them gets
 *           device memory too but is never copied back. `base` is as above, and `holder` is the descriptor of the
 *           allocatable or pointer that `part` lies in: the base pointer, attached together with its bounds.
 *           If `components` is 1, each element's allocated components are added too, as its dynamic type has them.
 *           If it is 2, so are the targets of its pointers.
 *   attach: adds an item with no bytes for the target of `holder`. An offer that copies maps the target too.
 *   arg_descriptor: a `copy` of the descriptor, with room for an addendum, that reads as a pointer if it was neither
 *           that nor an allocatable; all zeroes for null. Its base address is translated if `translate`.
 *   arg_copy: a `copy` of the elements, packed. */
void __ferry_fortran_map(void *op, const char *name, unsigned map_flags, const void *part, const void *base,
                         const void *holder, int components, int is_update);
void __ferry_fortran_attach(void *op, const char *name, unsigned map_flags, const void *holder);
void __ferry_fortran_arg_descriptor(void *op, const void *value, int translate);
void __ferry_fortran_arg_copy(void *op, const void *value);
/* Keeps the device's storage for a variable of `declare create` like the host's. `change` is a `MirrorChange`. */
void __ferry_fortran_mirror(const char *site, const char *name, const void *holder, unsigned change);
/* The same for OpenMP's `automap`. */
void __ferry_fortran_automap(const char *site, const char *name, const void *holder, unsigned change);

/* OpenACC's `init`, `shutdown` and `set`, once for each device type named. `device_type` is an `AccDevice`, and
 * `device_num` is DEFAULT_DEVICE if not given. */
void __ferry_acc_init_directive(const char *site, int device_type, long device_num);
void __ferry_acc_shutdown_directive(const char *site, int device_type, long device_num);
void __ferry_acc_set_device_directive(const char *site, int device_type, long device_num);
void __ferry_acc_set_async_directive(const char *site, long queue);

/* ---- Threads; on the host and on every device. Each binds to the innermost team. */

/* Also finishes the team's tasks. Non-zero if the parallel region was cancelled. */
int __ferry_barrier(void);
/* Non-zero in exactly one of the team's threads. */
int __ferry_single(void);
/* One thread passes a non-null pointer and all get it. The caller follows its use with a barrier. */
void *__ferry_broadcast(void *data);
int __ferry_thread_num(void);
int __ferry_omp_get_num_threads(void);
int __ferry_omp_get_team_num(void);
/* The sizes of the teams of the regions nested in this one, as `NESTED_COUNTS` describes. */
void __ferry_set_nested_threads(long counts);
/* `key` is a hash of the name, 0 for none. */
void __ferry_critical_enter(unsigned long key);
void __ferry_critical_exit(unsigned long key);
/* For atomic accesses to types that no instruction covers. */
void __ferry_atomic_enter(void);
void __ferry_atomic_exit(void);

/* Every thread of the team brackets an `ordered` loop with `open` and `close`, and each iteration with `iteration`
 * and `done`. `enter` waits until all earlier iterations have called `exit` or `done`; outside such a loop it
 * returns at once. */
void __ferry_ordered_open(void);
void __ferry_ordered_iteration(unsigned long iteration);
void __ferry_ordered_enter(void);
void __ferry_ordered_exit(void);
void __ferry_ordered_done(void);
void __ferry_ordered_close(void);
/* Likewise for a doacross nest, whose iterations are numbered in order from 0. */
void __ferry_doacross_open(unsigned long iterations);
void __ferry_doacross_post(unsigned long iteration);
void __ferry_doacross_wait(unsigned long iteration);
void __ferry_doacross_close(void);

/* Each is non-zero if the construct is to be left. A worksharing construct stays cancelled until its barrier. */
int __ferry_cancel(unsigned cancel_kind);
int __ferry_cancelled(unsigned cancel_kind);

/* ---- Tasks; on the host and on every device. */

void *__ferry_task_new(const char *site, unsigned task_flags, int priority);
/* Memory that lasts until the task is complete. */
void *__ferry_task_storage(void *task, long bytes, long alignment);
void __ferry_task_depend(void *task, unsigned depend_kind, const void *address);
/* Makes the task detachable and returns its `omp_event_handle_t`. */
unsigned long __ferry_task_detach(void *task);
/* For `count` tasks, at least 1, that differ only in the `number` in their storage and never write to that storage.
 * Makes `task` stand for some of them: its body runs once for each, as a task of its own, with the word at `number` set. The
 * result is non-zero if the caller is to make another. `series` is two words that are zero before the first call. */
int __ferry_task_series(void *task, void *series, unsigned long count, void *number);
/* The middle end emits this. The body runs even in a cancelled taskgroup, to destroy its copies; it tests for that. */
void __ferry_task_submit(void *task, void (*body)(void *), void *environment);
void __ferry_taskwait(void);
void __ferry_taskyield(void);
void __ferry_taskgroup_enter(void);
void __ferry_taskgroup_exit(void);

/* One run of a `taskgraph`. The middle end sets `construct` to the address of a word that no other construct has. Each
 * `key` adds an address, and that many bytes from it, to what a record must match; Fortran's adds a descriptor, and the
 * elements if `has_value`. `start` replays such a record, or else is non-zero: the caller then runs the construct's code,
 * and the tasks that it makes are recorded. `end` comes once all those are complete. */
void *__ferry_graph_new(const void *construct, long id, int reset);
void __ferry_graph_key(void *graph, const void *address, long bytes);
void __ferry_fortran_graph_key(void *graph, const void *value, int has_value);
int __ferry_graph_start(void *graph);
void __ferry_graph_end(void *graph);
/* Between `alias` and `unalias`, tasks that reduce into `copy` combine into `original` instead, since the copy's own
 * thread is updating it. `target` answers that question; for any other address it returns the address. */
void __ferry_task_reduction_alias(const void *copy, void *original);
void __ferry_task_reduction_unalias(const void *copy);
void *__ferry_task_reduction_target(void *item);
/* The same three for a reduction whose initialiser reads `omp_orig`. A GPU, whose tasks may otherwise combine straight
 * into the copy, keeps only these; there `unlink` undoes the thread's latest link. */
void __ferry_task_reduction_link(const void *copy, void *original);
void __ferry_task_reduction_unlink(const void *copy);
void *__ferry_task_reduction_linked(void *item);
/* `object` is an `omp_depend_t`. `update` changes only the kind. */
void __ferry_depobj_set(void *object, unsigned depend_kind, const void *address);
void __ferry_depobj_update(void *object, unsigned depend_kind);
void __ferry_depobj_destroy(void *object);

/* ---- Memory and messages; on the host and on every device. */

/* Memory for a private copy, from an `omp_allocator_handle_t` (0 for the default). Failure is fatal. */
void *__ferry_private_alloc(const char *site, long bytes, long alignment, unsigned long allocator);
void __ferry_private_free(void *memory);
/* The middle end emits this: the contention group's copy of the `groupprivate` variable with that key. */
void *__ferry_group_storage(unsigned long key, long bytes, long alignment);
/* What `llvm_omp_target_dynamic_shared_alloc` returns in this task, and in the threads and tasks that it starts. */
void __ferry_set_team_memory(void *memory);
/* For Fortran's `allocate`: moves a block from `malloc` to one that is aligned and pinned as the allocator's are, but that
 * `free` takes. Failure is fatal. The runtime has wrappers of this and of `free`, for the linker's `--wrap`; on the
 * host, only with those does the block take anything from the allocator's pool. */
void *__ferry_move_to_allocator(const char *site, void *block, long bytes, long alignment, unsigned long allocator);
/* Prints the message at the site; if `fatal`, ends the program. */
void __ferry_report(const char *site, const char *message, int fatal);
/* Ends the program, since the subscript that `what` describes has a value outside its bounds. */
void __ferry_report_subscript(const char *site, const char *what, long value, long lower, long upper);
