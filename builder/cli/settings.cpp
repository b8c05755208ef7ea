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

/// The files that pip reads, of which the first wins.
Strings pip_files() {
    const auto named = variable("PIP_CONFIG_FILE");
    if (named == "/dev/null") {
        return {};
    }
    Strings files{named};
    for (const auto* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
        files.push_back(variable(name).empty() ? "" : variable(name) + "/pip.conf");
    }
    if (!path_exists(named)) {
        append(files, {home_folder("XDG_CONFIG_HOME", "/.config") + "/pip/pip.conf",
                       variable("HOME") + "/.pip/pip.conf"});
    }
    append(files, {"/etc/pip.conf", "/etc/xdg/pip/pip.conf"});
    std::erase_if(files, [](const std::string& file) { return !path_exists(file); });
    return files;
}

void add_pip_files(Sources& sources, const std::string& key) {
    for (const auto* section : {"install", "global"}) {
        add_files(sources, pip_files(), [key, section](const std::string& text) {
            auto ini = parse_ini(text, "=:");
            for (const auto& [name, value] : ini[section]) {
                if (replace_all(lower(name), "_", "-") == key) {
                    return value;
                }
            }
            return std::string();
        });
    }
}

/// As in variables: `extra-index-url` gives EXTRA_INDEX_URL.
std::string upper_name(const std::string& key) {
    auto name = replace_all(key, "-", "_");
    std::ranges::transform(name, name.begin(),
                           [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
    return name;
}

Setting pip_setting(const std::string& key) {
    Sources sources{from_variable("PIP_" + upper_name(key))};
    add_pip_files(sources, key);
    return first_of(sources);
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

fetch::Url parse_address(const std::string& text, const std::string& origin) {
    return with_context("from " + origin,
                        [&] { return fetch::Url::parse(text.starts_with('/') ? "file://" + text : text); });
}

fetch::Url address(const Sources& sources, const std::string& fallback) {
    const auto setting = first_of(sources);
    return parse_address(setting.value.empty() ? fallback : setting.value, setting.origin);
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

std::string mirror_of(const std::string& index) {
    const auto name = "GPUENV_" + upper_name(index) + "_URL";
    if (!variable(name).empty()) {
        parse_address(variable(name), name);
    }
    return variable(name);
}

/// SSL_CERT_FILE stands for the system's store. What pip is given counts beside that.
void read_authorities(const Defaults& defaults, fetch::Settings& network) {
    network.ca_file = variable("SSL_CERT_FILE");
    network.ca_folder = variable("SSL_CERT_DIR");
    const auto own = network.ca_file.empty() ? system_authorities() : network.ca_file;
    for (auto file :
         {pip_setting("cert").value, variable("REQUESTS_CA_BUNDLE"), variable("CURL_CA_BUNDLE")}) {
        file = file.starts_with("~/") ? variable("HOME") + file.substr(1) : file;
        if (std::error_code absent; fs::is_directory(file, absent)) {
            network.ca_folder += (network.ca_folder.empty() ? "" : ":") + file;
            network.ca_file = own;
        } else if (!file.empty() && file != own) {
            add_once(network.more_ca_files, file);
        }
    }
    if (defaults.portable || !network.more_ca_files.empty()) {
        network.ca_file = own;
    }
}

fetch::Settings network_settings(const Defaults& defaults) {
    fetch::Settings network;
    read_authorities(defaults, network);
    network.netrc = variable("NETRC");
    network.client_certificate = pip_setting("client-cert").value;
    network.proxy = pip_setting("proxy").value;
    network.trusted_hosts = words(pip_setting("trusted-host").value);
    network.mirrors =
        with_context("from GPUENV_MIRRORS", [] { return fetch::Mirrors::parse(variable("GPUENV_MIRRORS")); });
    return network;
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

fs::path own_probe(platform::Platform platform) {
    const auto programs = fs::read_symlink("/proc/self/exe").parent_path();
    if (platform == platform::native) {
        return programs / "gpuenv-probe";
    }
    const auto built = programs / to_string(platform);
    return (path_exists(built) ? built : programs.parent_path() / "lib/gpuenv" / to_string(platform)) /
           "gpuenv-probe";
}

driver::Settings read_settings(const Defaults& defaults) {
    driver::Settings settings{
        cache_folder(),
        index_address(defaults.index),
        conda_address(defaults.conda),
        address({from_variable("GPUENV_REDIST_URL")}, "https://developer.download.nvidia.com/compute"),
        mirror_of,
        knowledge_folders(),
        network_settings(defaults)};
    const auto extra = pip_setting("extra-index-url");
    for (const auto& text : words(extra.value)) {
        settings.extra_indexes.push_back({text, extra.origin});
    }
    settings.caller = all_variables();
    stand_in_for_read_only_cache(settings);
    return settings;
}

} // namespace gpuenv::cli
