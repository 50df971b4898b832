#include "dashboard/server.hpp"

#include <fmt/core.h>
#include <httplib.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "advert/views.hpp"
#include "dashboard/files.hpp"
#include "dashboard/token.hpp"

namespace faust::dashboard {
namespace {

using httplib::Request;
using httplib::Response;

constexpr const char* loopback = "127.0.0.1";
constexpr int usual_port = 8642;
constexpr const char* plain_text = "text/plain; charset=utf-8";

// Through a provider, because the library would otherwise compress it, at more cost than the
// query's.
void answer(Response& response, int status, std::string body, const char* type = plain_text) {
  response.status = status;
  const auto size = body.size();
  response.set_content_provider(
      size, type, [body = std::move(body)](auto start, auto count, httplib::DataSink& sink) {
        return start <= body.size() &&
               sink.write(body.data() + start, std::min(count, body.size() - start));
      });
}

const file* find(std::span<const file> files, std::string_view name) {
  const auto found = std::ranges::find(files, name, &file::name);
  return found == files.end() ? nullptr : &*found;
}

const char* type_of(std::string_view name) {
  return name.ends_with(".js")    ? "text/javascript; charset=utf-8"
         : name.ends_with(".css") ? "text/css; charset=utf-8"
         : name.ends_with(".svg") ? "image/svg+xml"
                                  : "text/html; charset=utf-8";
}

class site {
 public:
  explicit site(const store::location& where) : token_(token_of(where.home)), views_(where) {}

  [[nodiscard]] const std::string& token() const { return token_; }

  void handle(const Request& request, Response& response) {
    const auto& path = request.path;
    const bool is_admitted =
        is_token(request.get_param_value("token"), token_) ||
        is_token(request.get_header_value("Authorization"), "Bearer " + token_);
    if (request.method != "GET" && request.method != "HEAD") {
      response.set_header("Connection", "close");
      answer(response, 405, "this page changes nothing\n");
    } else if (path == "/") {
      // The page holds no data. It asks for the token, unless the browser has kept it.
      answer(response, is_admitted ? 200 : 401, std::string(find(page(), "index.html")->text),
             type_of(path));
    } else if (const auto* asset =
                   path.starts_with("/page/") ? find(page(), path.substr(6)) : nullptr) {
      answer(response, 200, std::string(asset->text), type_of(path));
    } else if (!is_admitted) {
      answer(response, 401,
             "give the token that `faust dashboard` printed, as ?token= or as a bearer token\n");
    } else if (path == "/metrics") {
      ask(*find(queries(), "metrics.sql"), request, response,
          "text/plain; version=0.0.4; charset=utf-8");
    } else if (const auto* query =
                   path.starts_with("/api/") ? find(queries(), path.substr(5) + ".sql") : nullptr) {
      ask(*query, request, response, "application/json");
    } else {
      answer(response, 404, "there is no such page\n");
    }
  }

 private:
  void ask(const file& query, const Request& request, Response& response, const char* type) try {
    auto arguments = nlohmann::json::object();
    for (const auto& [name, value] : request.params) {
      if (name != "token" && !value.empty()) arguments[name] = value;
    }
    const auto text = arguments.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    answer(response, 200, views_.ask(query.text, text), type);
  } catch (const store_unreachable& problem) {
    answer(response, 503, problem.what());
  } catch (const error& problem) {
    answer(response, 400, problem.what());
  }

  std::string token_;
  store::view_reader views_;
};

/// With SO_REUSEPORT, which the library sets, a second dashboard would get half of the first one's
/// requests.
class lone_server : public httplib::Server {
 public:
  lone_server() {
    set_socket_options([](int socket) {
      const int yes = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
  }

  int bind(std::optional<int> port) {
    if (port != 0 && bind_to_port(loopback, port.value_or(usual_port)))
      return port.value_or(usual_port);
    if (const int any = port > 0 ? -1 : bind_to_any_port(loopback); any > 0) return any;
    throw invalid_input(fmt::format("cannot listen on port {}: {}; choose another with --port",
                                    port.value_or(0), store::system_message()));
  }
};

}  // namespace

void serve(const store::location& where, std::optional<int> port,
           const std::function<void(int port, const std::string& token)>& on_listening) {
  site pages(where);
  lone_server server;
  // A browser keeps six connections open, and each holds a thread.
  server.new_task_queue = [] { return new httplib::ThreadPool(32); };
  server.set_tcp_nodelay(true).set_keep_alive_timeout(1).set_default_headers(
      {{"Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Referrer-Policy", "no-referrer"},
       {"Cache-Control", "no-store"}});
  server.set_pre_routing_handler([&](const Request& request, Response& response) {
    pages.handle(request, response);
    return httplib::Server::HandlerResponse::Handled;
  });
  std::signal(SIGPIPE, SIG_IGN);
  on_listening(server.bind(port), pages.token());
  server.listen_after_bind();
}

}  // namespace faust::dashboard
