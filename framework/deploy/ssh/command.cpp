#include "framework/deploy/ssh/way.hpp"

namespace faust::ssh {

command::command(const destination& where, const std::string& line)
    : carrier_(travel(legs_to(where), {line})) {}
command::command(command&& other) noexcept = default;
command& command::operator=(command&& other) noexcept = default;
command::~command() = default;

int command::stream() const { return carrier_->stream(); }

std::string command::errors() const { return carrier_->errors(); }

}  // namespace faust::ssh
