#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "advert/login.hpp"

// PostgreSQL's protocol, as far as one needs it to stand in for a server.
namespace faust::store::wire {

inline constexpr std::uint32_t largest_startup = 10'000;

/// Four bytes, the highest first.
std::string word(std::size_t value);
/// The number that four bytes start with.
std::uint32_t word_in(std::string_view bytes);
std::string message(char type, const std::string& body);

/// The startup message with this version only asks for encryption, which "N" declines.
bool asks_for_encryption(std::uint32_t version);
/// What tells a client that it has logged in to that session. Empty if it wants no session.
std::string welcome(std::uint32_t version, const session& server);
/// What tells a client why it cannot.
std::string rejection(const std::string& reason);

}  // namespace faust::store::wire
