#include "agents/log.hpp"

#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace faust::agent::log {

void open(const std::filesystem::path& file, bool also_to_terminal) {
  constexpr std::size_t largest = std::size_t{4} << 20U;
  constexpr std::size_t older_files = 2;
  auto logger = std::make_shared<spdlog::logger>(
      "agent", std::make_shared<spdlog::sinks::rotating_file_sink_mt>(file, largest, older_files));
  if (also_to_terminal)
    logger->sinks().push_back(std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  logger->flush_on(spdlog::level::info);
  spdlog::set_default_logger(std::move(logger));
}

void info(std::string_view message) { spdlog::info(message); }
void warn(std::string_view message) { spdlog::warn(message); }

}  // namespace faust::agent::log
