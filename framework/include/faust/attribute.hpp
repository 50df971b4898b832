#pragma once

/// The names for job::description::set_attribute(). Each has the meaning of the option of
/// `faust submit` beside it.
namespace faust::attribute {

inline constexpr auto executable = "executable";
inline constexpr auto arguments = "arguments";                  ///< a list
inline constexpr auto shell = "shell";                          ///< --shell
inline constexpr auto setup = "setup";                          ///< --setup
inline constexpr auto environment = "environment";              ///< --env: a list of NAME=VALUE
inline constexpr auto working_directory = "working_directory";  ///< --cwd
inline constexpr auto output = "output";                        ///< -o
inline constexpr auto error_output = "error_output";            ///< -e
inline constexpr auto name = "name";                            ///< -J
inline constexpr auto key = "key";                              ///< --key

inline constexpr auto array_indices = "array_indices";  ///< --array
inline constexpr auto each_line = "each_line";          ///< --each-line
inline constexpr auto csv = "csv";                      ///< --csv
inline constexpr auto values = "values";                ///< ::: as a list
inline constexpr auto max_running = "max_running";      ///< --max-running
inline constexpr auto chunk_scheme = "chunk_scheme";    ///< --scheme

inline constexpr auto cores = "cores";                      ///< -c
inline constexpr auto memory = "memory";                    ///< --mem
inline constexpr auto gpus = "gpus";                        ///< --gpus
inline constexpr auto named_resources = "named_resources";  ///< --resource: a list of NAME=N
inline constexpr auto hosts = "hosts";              ///< --on: a list of hosts, sites or pools
inline constexpr auto batch_queue = "batch_queue";  ///< --batch

inline constexpr auto requirements = "requirements";      ///< --requirements
inline constexpr auto rank = "rank";                      ///< --rank
inline constexpr auto own_attributes = "own_attributes";  ///< --attribute: a list of NAME=EXPR

inline constexpr auto gang = "gang";                        ///< --gang
inline constexpr auto mpi = "mpi";                          ///< --mpi
inline constexpr auto comm_comp_ratio = "comm_comp_ratio";  ///< --comm-ratio
inline constexpr auto comm_pattern = "comm_pattern";        ///< --comm-pattern

inline constexpr auto input_files = "input_files";    ///< --in: a list
inline constexpr auto output_files = "output_files";  ///< --out: a list
inline constexpr auto data_volume = "data_volume";    ///< --data-volume

inline constexpr auto walltime = "walltime";              ///< --estimate; it kills nothing
inline constexpr auto time_limit = "time_limit";          ///< -t
inline constexpr auto warning_signal = "warning_signal";  ///< --signal

inline constexpr auto after = "after";            ///< --after: a list
inline constexpr auto after_any = "after_any";    ///< --after-any: a list
inline constexpr auto after_each = "after_each";  ///< --after-each: a list
inline constexpr auto priority = "priority";      ///< --priority
inline constexpr auto is_nice = "is_nice";        ///< --nice
inline constexpr auto hold = "hold";              ///< --hold

inline constexpr auto retries = "retries";            ///< --retries
inline constexpr auto retry_delay = "retry_delay";    ///< --retry-delay
inline constexpr auto cancel_with = "cancel_with";    ///< --cancel-with
inline constexpr auto max_fails = "max_fails";        ///< --max-fails
inline constexpr auto requeue_exit = "requeue_exit";  ///< --requeue-exit: a list
inline constexpr auto no_rerun = "no_rerun";          ///< --no-rerun

inline constexpr auto checkpoint_files = "checkpoint_files";  ///< --checkpoint: a list
inline constexpr auto checkpoint_every = "checkpoint_every";  ///< --checkpoint-every

}  // namespace faust::attribute
