#include "cli/settings.hpp"

#include "store/cache.hpp"
#include "support/encoding.hpp"
#include "support/ini.hpp"
#include "support/toml.hpp"

#include <unistd.h>

namespace gpuenv::cli {
namespace {

/// A value, and where it was found, for the error if it is bad.
struct Setting {
    std::string value;
    std::string origin;
};

using Sources = std::vector<std::function<Setting()>>;

std::function<Setting()> from_variable(const std::string& name, const std::string& suffix = {}) {
    return [=] { return Setting{variable(name).empty() ? "" : variable(name) + suffix, name}; };
}

Setting first_of(const Sources& sources) {
    for (const auto& source : sources) {
        if (auto setting = source(); !setting.value.empty()) {
            return setting;
        }
    }
    return {};
}

/// Another tool's file that cannot be read is that tool's to complain about.
void add_files(Sources& sources, const Strings& files,
               const std::function<std::string(const std::string&)>& read) {
    for (const auto& file : files) {
        sources.emplace_back([=] {
            try {
                const auto text = try_read_file(file);
                return Setting{text ? read(decode_text(*text)) : "", file};
            } catch (const std::exception&) {
                return Setting{};
            }
        });
    }
}

std::string home_folder(const std::string& name, const std::string& fallback) {
    return variable(name).starts_with('/') ? variable(name) : variable("HOME") + fallback;
}

void add_pip_files(Sources& sources, const std::string& key) {
    const auto named = variable("PIP_CONFIG_FILE");
    if (named == "/dev/null") {
        return;
    }
    add_files(sources,
              {named, home_folder("XDG_CONFIG_HOME", "/.config") + "/pip/pip.conf",
               variable("HOME") + "/.pip/pip.conf", "/etc/pip.conf", "/etc/xdg/pip/pip.conf"},
              [key](const std::string& text) {
                  auto ini = parse_ini(text, "=:");
                  for (const auto* section : {"install", "global"}) {
                      for (const auto& [name, value] : ini[section]) {
                          if (replace_all(lower(name), "_", "-") == key) {
                              return value;
                          }
                      }
                  }
                  return std::string();
              });
}

std::string index_in_uv_toml(const std::string& text) {
    auto config = parse_toml(text, "uv.toml");
    for (const auto& index : config["index"]) {
        if (index.value("default", false)) {
            return string_at(index, "url");
        }
    }
    return string_at(config.contains("index-url") ? config : config["pip"], "index-url");
}

std::string channel_in_condarc(const std::string& text) {
    const auto config = Yaml::parse(text, {}, {});
    for (const auto* key : {"mirrored_channels", "custom_multichannels"}) {
        if (const auto mirrors = config[key]["conda-forge"].texts();
            !mirrors.empty() && contains(mirrors.front(), "://")) {
            return mirrors.front();
        }
    }
    for (const auto& channel : config["channels"].texts()) {
        if (contains(channel, "://") && contains(channel, "conda-forge")) {
            return channel;
        }
    }
    const auto base = config["custom_channels"]["conda-forge"].text_or(config["channel_alias"].text_or(""));
    return base.empty() ? "" : join_path(base, "conda-forge");
}

fetch::Url address(const Sources& sources, const std::string& fallback) {
    const auto setting = first_of(sources);
    const auto& text = setting.value.empty() ? fallback : setting.value;
    return with_context("from " + setting.origin,
                        [&] { return fetch::Url::parse(text.starts_with('/') ? "file://" + text : text); });
}

fetch::Url index_address(const std::string& fallback) {
    Sources sources{from_variable("GPUENV_INDEX_URL"), from_variable("PIP_INDEX_URL"),
                    from_variable("UV_DEFAULT_INDEX"), from_variable("UV_INDEX_URL")};
    add_pip_files(sources, "index-url");
    add_files(sources,
              {variable("UV_CONFIG_FILE"), home_folder("XDG_CONFIG_HOME", "/.config") + "/uv/uv.toml",
               "/etc/uv/uv.toml"},
              index_in_uv_toml);
    return address(sources, fallback);
}

fetch::Url conda_address(const std::string& fallback) {
    Sources sources{from_variable("GPUENV_CONDA_URL"), from_variable("CONDA_CHANNEL_ALIAS", "/conda-forge"),
                    from_variable("MAMBA_CHANNEL_ALIAS", "/conda-forge")};
    const auto home = variable("HOME");
    add_files(sources,
              {variable("CONDARC"), variable("MAMBARC"), home + "/.mambarc", home + "/.condarc",
               home + "/.conda/.condarc", home + "/.conda/condarc",
               home_folder("XDG_CONFIG_HOME", "/.config") + "/conda/.condarc", "/etc/conda/.condarc",
               "/etc/conda/condarc"},
              channel_in_condarc);
    return address(sources, fallback);
}

fs::path cache_folder() {
    if (const auto chosen = variable("GPUENV_CACHE_DIR"); !chosen.empty()) {
        return fs::absolute(chosen);
    }
    if (variable("HOME").empty() && variable("XDG_CACHE_HOME").empty()) {
        throw Error(Code::bad_setting, "there is no place for the cache: HOME is not set",
                    "set GPUENV_CACHE_DIR");
    }
    return home_folder("XDG_CACHE_HOME", "/.cache") + "/gpuenv";
}

/// A cache that a site provides, or that is mounted read-only, still gives what it has.
void stand_in_for_read_only_cache(driver::Settings& settings) {
    if (const fs::path own = home_folder("XDG_CACHE_HOME", "/.cache") + "/gpuenv";
        path_exists(settings.cache / "store") && !store::is_writable(settings.cache) &&
        store::is_writable(own)) {
        settings.read_only_cache = std::exchange(settings.cache, own);
    }
}

/// Debian and Arch, Red Hat in two ages, SUSE, and the rest. Without any, the error names the first.
std::string system_authorities() {
    const Strings bundles{"/etc/ssl/certs/ca-certificates.crt",
                          "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                          "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    const auto found =
        std::ranges::find_if(bundles, [](const auto& file) { return ::access(file.c_str(), R_OK) == 0; });
    return found != bundles.end() ? *found : bundles.front();
}

std::optional<fetch::Url> mirror_of(const std::string& index) {
    auto name = "GPUENV_" + replace_all(index, "-", "_") + "_URL";
    std::ranges::transform(name, name.begin(),
                           [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
    return variable(name).empty() ? std::nullopt : std::optional(address({from_variable(name)}, {}));
}

} // namespace

std::string variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value != nullptr ? value : "";
}

std::vector<fs::path> knowledge_folders() {
    auto folders = split(variable("GPUENV_RECIPES"), ':');
    std::erase(folders, "");
    return {folders.begin(), folders.end()};
}

fs::path own_probe() {
    return fs::read_symlink("/proc/self/exe").parent_path() / "gpuenv-probe";
}

driver::Settings read_settings(const Defaults& defaults) {
    driver::Settings settings{
        cache_folder(),
        index_address(defaults.index),
        conda_address(defaults.conda),
        address({from_variable("GPUENV_REDIST_URL")}, "https://developer.download.nvidia.com/compute"),
        mirror_of,
        knowledge_folders(),
        {}};
    Sources bundles{from_variable("SSL_CERT_FILE"), from_variable("PIP_CERT"),
                    from_variable("REQUESTS_CA_BUNDLE")};
    add_pip_files(bundles, "cert");
    settings.network.ca_file = first_of(bundles).value;
    if (defaults.portable && settings.network.ca_file.empty()) {
        settings.network.ca_file = system_authorities();
    }
    settings.network.ca_folder = variable("SSL_CERT_DIR");
    settings.network.netrc = variable("NETRC");
    settings.caller = all_variables();
    stand_in_for_read_only_cache(settings);
    return settings;
}

} // namespace gpuenv::cli
