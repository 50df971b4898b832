#pragma once

#include "cli/command.hpp"

namespace faust::cli {

command up_command();
command down_command();
command doctor_command();
command uri_command();
command backup_command();
command restore_command();
command retention_command();
command dashboard_command();
command submit_command();
command run_command();
command mapreduce_command();
command ls_command();
command show_command();
command wait_command();
command watch_command();
command why_command();
command failures_command();
command logs_command();
command export_command();
command fetch_command();
command eval_command();
command plan_command();
command host_add_command();
command host_ls_command();
command host_check_command();
command host_probe_command();
command host_drain_command();
command host_rm_command();
command host_bundle_command();
command pool_add_command();
command pool_ls_command();
command pool_resume_command();
command pool_rm_command();
/// cancel, hold, release, suspend, resume and purge.
std::vector<command> control_commands();
command edit_command();
command retry_command();
/// user add, ls, priority, trust and rm.
std::vector<command> user_commands();
/// fs put, get and append.
std::vector<command> fs_commands();
/// fs ls, rm and the rest.
std::vector<command> fs_name_commands();
std::vector<command> advert_commands();
/// tuple put, get and read.
std::vector<command> tuple_commands();
/// tuple ls, create and rm.
std::vector<command> space_commands();

}  // namespace faust::cli
