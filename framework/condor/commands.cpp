#include "framework/condor/commands.hpp"

#include <algorithm>
#include <array>

#include "framework/formats/text.hpp"

namespace faust::condor {
namespace {

enum class handling { refused, noted, harmless };

struct family {
  handling how;
  std::string_view names;
  std::string_view advice;
};

constexpr std::array<family, 20> families{{
    {handling::refused,
     "container_image docker_image container_service_names container_target_dir "
     "docker_network_type",
     "run `apptainer exec` or `docker run` from a script, as the executable"},
    {handling::refused, "jar_files java_vm_args java_vm_arguments",
     "run `java` from a script, as the executable"},
    {handling::refused,
     "x509userproxy use_x509userproxy use_oauth_services use_scitokens scitokens_file",
     "send the credential with transfer_input_files"},
    {handling::refused,
     "output_destination checkpoint_destination transfer_plugins public_input_files",
     "copy the files in the job itself, or in a POST script"},
    {handling::refused,
     "deferral_time cron_minute cron_hour cron_day_of_month cron_month cron_day_of_week",
     "submit it with `hold = true`, and run `faust release` from at or cron"},
    {handling::refused, "concurrency_limits concurrency_limits_expr",
     "use max_materialize, a DAG's MAXJOBS, or request_NAME with `faust up --resource NAME=N`"},
    {handling::refused,
     "require_gpus gpus_minimum_capability gpus_maximum_capability gpus_minimum_memory "
     "gpus_minimum_runtime cuda_version",
     "give the hosts an attribute, and ask for it in `requirements`"},
    {handling::refused,
     "retry_request_memory retry_request_memory_increase retry_request_memory_max",
     "write request_memory as an expression of MemoryUsage, with `periodic_release = "
     "HoldReasonCode == 34`"},
    {handling::refused, "noop_job noop_job_exit_code noop_job_exit_signal skip_if_dataflow",
     "use a DAG's NOOP or PRE_SKIP"},
    {handling::refused, "batch_project batch_extra_submit_args",
     "give the pool such arguments: `faust pool add slurm -- --account=NAME`"},
    {handling::refused, "remote_initialdir", "use initialdir"},
    {handling::refused,
     "stack_size coresize core_size primary_unix_group mount_under_scratch "
     "encrypt_execute_directory",
     "set that up in a script, as the executable"},
    {handling::refused, "manifest manifest_dir", "run `sha256sum` and `env` in the job itself"},
    {handling::refused, "log_xml", "leave it out for the plain log, or use `faust show --json`"},
    {handling::refused, "max_transfer_input_mb max_transfer_output_mb",
     "check the sizes in a PRE or POST script"},
    {handling::noted, "notification notify_user email_attributes",
     "FAUST sends no mail; `faust wait` returns when a job ends"},
    {handling::noted, "accounting_group accounting_group_user",
     "shares are by user; see `faust user`"},
    {handling::noted,
     "next_job_start_delay max_idle leave_in_queue keep_claim_idle max_job_retirement_time "
     "job_lease_duration",
     "FAUST has no use for it"},
    {handling::noted, "stream_output stream_error",
     "in a sandbox, `faust logs` has the output while the job runs"},
    {handling::harmless,
     "copy_to_spool description image_size stream_input encrypt_input_files encrypt_output_files "
     "dont_encrypt_input_files dont_encrypt_output_files job_ad_information_attrs "
     "job_machine_attrs "
     "job_machine_attrs_history_length match_list_length load_profile run_as_owner "
     "submit_event_notes "
     "dagman_log ulog_execute_attrs want_graceful_removal remove_kill_sig hold_kill_sig "
     "want_io_proxy "
     "transfer_input transfer_output transfer_error deferral_window deferral_prep_time cron_window "
     "cron_prep_time starter_debug starter_log want_job_networking rendezvousdir",
     ""},
}};

constexpr std::string_view carried_out =
    "executable arguments environment getenv universe initialdir input output error log "
    "request_cpus request_memory request_disk request_gpus requirements rank priority nice_user "
    "max_retries retry_until success_exit_code on_exit_remove on_exit_hold periodic_hold "
    "periodic_release periodic_remove should_transfer_files when_to_transfer_output "
    "transfer_input_files transfer_output_files transfer_output_remaps transfer_executable "
    "transfer_checkpoint_files checkpoint_exit_code preserve_relative_paths machine_count";

const family* family_of(std::string_view name) {
  static const auto by_name = [] {
    std::map<std::string_view, const family*> all;
    for (const auto& one : families) {
      for (const auto each : formats::split(one.names, ' ')) all[each] = &one;
    }
    return all;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

}  // namespace

void check_commands(const macros& known, notes& noted) {
  for (const auto& [key, given] : known.all()) {
    const auto* kin = given.where.file ? family_of(key) : nullptr;
    if (kin == nullptr || kin->how == handling::harmless) continue;
    const auto value = formats::lower_case(
        given.where.blame(given.name, [&, &name = key] { return *known.value_of(name); }));
    if (value.empty() || value == "false" || value == "never" ||
        (value == "0" && key.starts_with("core")))
      continue;
    if (kin->how == handling::refused)
      given.where.refuse(given.name + " is not supported; " + std::string(kin->advice), true);
    noted.add(given.where, given.name + " is ignored: " + std::string(kin->advice));
  }
}

void note_unused(const macros& known, notes& noted) {
  for (const auto& [key, given] : known.all()) {
    if (given.is_used || given.varies || family_of(key) != nullptr) continue;
    const auto hint = formats::spelling_hint(key, formats::split(carried_out, ' '));
    noted.add(given.where, given.name + " is no command, and nothing uses it" + hint);
  }
}

}  // namespace faust::condor
