#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <string>
#include <thread>

#include "advert/descriptor.hpp"

namespace faust::test {

/// A socket in front of the suite's server, which loses what it is told to.
class faulty_link {
 public:
  faulty_link(const std::filesystem::path& folder, const std::string& database);
  faulty_link(const faulty_link&) = delete;
  faulty_link& operator=(const faulty_link&) = delete;
  ~faulty_link();

  [[nodiscard]] const std::string& uri() const { return uri_; }

  /// The next `count` replies that hold this text are committed, and their connections then cut.
  void lose_replies_with(std::string text, int count);
  [[nodiscard]] int losses_left() const { return losses_left_; }
  /// While cut, connections end and new ones are turned away.
  void set_cut(bool cut) { cut_ = cut; }
  void lose_notifications() { loses_notifications_ = true; }

 private:
  void serve();
  void relay(const store::descriptor& client);
  bool pass_replies(std::string& replies, const store::descriptor& client);

  std::string uri_;
  store::descriptor listening_;
  std::mutex mutex_;
  std::string marker_;
  std::atomic<int> losses_left_ = 0;
  std::atomic<bool> cut_ = false;
  std::atomic<bool> loses_notifications_ = false;
  std::atomic<bool> ending_ = false;
  std::thread acceptor_;
};

}  // namespace faust::test
