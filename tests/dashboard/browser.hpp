#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace faust::test {

struct reply {
  int status = 0;
  std::string body;
};

/// To a port on loopback.
reply request(int port, const std::string& method, const std::string& path,
              const std::string& body = "", const std::string& bearer = "");

/// Headless Chromium, through a ChromeDriver that listens on that port. It can reach only loopback.
class browser {
 public:
  explicit browser(int driver_port);
  browser(const browser&) = delete;
  browser& operator=(const browser&) = delete;
  ~browser();

  void go(const std::string& url);
  /// The expression's value, as a string.
  std::string value(const std::string& expression);
  void await(const std::string& condition);
  void await_text(const std::string& text);
  void press(const std::string& key);
  void look_like(int width, int height, const std::string& colour_scheme);
  void save_picture(const std::string& file);
  /// What went wrong in the console since the last call.
  std::string complaints();

  static constexpr const char* tab = "\uE004";
  static constexpr const char* enter = "\uE007";

 private:
  nlohmann::json call(const std::string& path, const nlohmann::json& arguments);

  int port_;
  std::string session_ = "/session";
};

}  // namespace faust::test
