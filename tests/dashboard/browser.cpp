#include "tests/dashboard/browser.hpp"

#include <httplib.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "tests/support/workbench.hpp"

namespace faust::test {

using nlohmann::json;

reply request(int port, const std::string& method, const std::string& path, const std::string& body,
              const std::string& bearer) {
  httplib::Client client("127.0.0.1", port);
  client.set_read_timeout(120);
  if (!bearer.empty()) client.set_bearer_token_auth(bearer);
  const auto result = method == "GET"    ? client.Get(path)
                      : method == "POST" ? client.Post(path, body, "application/json")
                                         : client.Delete(path);
  return result ? reply{result->status, result->body} : reply();
}

browser::browser(int driver_port) : port_(driver_port) {
  json flags{"--headless",
             "--disable-gpu",
             "--disable-quic",
             "--no-first-run",
             "--disable-background-networking",
             "--disable-component-update",
             "--disable-sync",
             "--disable-dev-shm-usage",
             "--no-proxy-server",
             "--hide-scrollbars",
             "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"};
  if (::geteuid() == 0) flags.push_back("--no-sandbox");
  const json wishes{{"goog:chromeOptions", {{"args", flags}}},
                    {"goog:loggingPrefs", {{"browser", "SEVERE"}}}};
  session_ +=
      "/" + call("", {{"capabilities", {{"alwaysMatch", wishes}}}})["sessionId"].get<std::string>();
  look_like(1280, 900, "light");
}

browser::~browser() { request(port_, "DELETE", session_); }

json browser::call(const std::string& path, const json& arguments) {
  const auto [status, body] = request(port_, "POST", session_ + path, arguments.dump());
  if (status != 200) throw std::runtime_error(path + ": " + body.substr(0, 600));
  return json::parse(body)["value"];
}

void browser::go(const std::string& url) { call("/url", {{"url", url}}); }

std::string browser::value(const std::string& expression) {
  return call("/execute/sync",
              {{"script", "const all = (s) => [...document.querySelectorAll(s)]; return String(" +
                              expression + ")"},
               {"args", json::array()}});
}

void browser::await(const std::string& condition) try {
  eventually(condition, [&] { return value(condition) == "true"; });
} catch (const std::runtime_error& problem) {
  throw std::runtime_error(problem.what() +
                           ("\n" + value("document.body.innerText").substr(0, 1500)));
}

void browser::await_text(const std::string& text) {
  await("document.body.innerText.replace(/\\s+/g, ' ').includes(" + json(text).dump() + ")");
}

void browser::press(const std::string& key) {
  const json strokes{{{"type", "keyDown"}, {"value", key}}, {{"type", "keyUp"}, {"value", key}}};
  call("/actions",
       {{"actions", json::array({{{"type", "key"}, {"id", "keys"}, {"actions", strokes}}})}});
}

void browser::look_like(int width, int height, const std::string& colour_scheme) {
  const auto emulate = [&](const std::string& command, const json& with) {
    call("/goog/cdp/execute", {{"cmd", "Emulation." + command}, {"params", with}});
  };
  emulate(
      "setDeviceMetricsOverride",
      {{"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", width < 700}});
  emulate(
      "setEmulatedMedia",
      {{"features", json::array({{{"name", "prefers-color-scheme"}, {"value", colour_scheme}}})}});
}

void browser::save_picture(const std::string& file) {
  const std::string encoded =
      json::parse(request(port_, "GET", session_ + "/screenshot").body)["value"];
  std::string bytes(encoded.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(encoded.data()),
                                   static_cast<int>(encoded.size()));
  store::write_file(file,
                    bytes.substr(0, static_cast<std::size_t>(
                                        size - std::count(encoded.end() - 2, encoded.end(), '='))));
}

std::string browser::complaints() {
  std::string all;
  for (const auto& entry : call("/se/log", {{"type", "browser"}}))
    all += entry["message"].get<std::string>() + "\n";
  return all;
}

}  // namespace faust::test
