#include "fetch/mirrors.hpp"
#include "support/catch.hpp"

namespace gpuenv::fetch {

TEST_CASE("only this machine's own names are loopback addresses") {
    for (const auto* text : {"http://127.0.0.1:8/", "http://[::1]/", "http://localhost/"}) {
        CAPTURE(text);
        CHECK(Url::parse(text).is_loopback());
    }
    for (const auto* text : {"http://127.0.0.1.example.org/", "http://localhost@example.org/"}) {
        CAPTURE(text);
        CHECK(!Url::parse(text).is_loopback());
    }
}

TEST_CASE("an address has a scheme that can be fetched") {
    for (const auto* text : {"", "example.org", "ftp://example.org/"}) {
        CAPTURE(text);
        CHECK(error_code_of([&] { Url::parse(text); }) == Code::bad_syntax);
    }
}

TEST_CASE("an address is shown as it was written, and so are those made from it") {
    const auto url = Url::parse("https://example.org/${T}/simple", {{"T", "secret-value"}});
    CHECK(url.str() == "https://example.org/secret-value/simple");
    CHECK((url / "a/").shown() == "https://example.org/${T}/simple/a/");
    CHECK(url.resolve("/files/secret-value/a.whl").shown() == "https://example.org/files/${T}/a.whl");
    CHECK(Url::parse("https://example.org/a?X-Amz-Signature=1&b=2").shown() == "https://example.org/a");
    CHECK(Url::parse("https://example.org/a?raw=true").shown() == "https://example.org/a?raw=true");
}

TEST_CASE("the longest mirror counts, and none applies twice or to another host") {
    const auto mirrors =
        Mirrors::parse("https://a.example=https://a.example/copy https://a.example/b/=/folder");
    for (const auto& [address, mirrored] : std::vector<std::pair<std::string, std::string>>{
             {"https://a.example/x?y", "https://a.example/copy/x?y"},
             {"https://a.example/copy/x", "https://a.example/copy/x"},
             {"https://a.example/b/x", "file:///folder/x"},
             {"https://a.example/bc", "https://a.example/copy/bc"},
             {"https://a.example.org/x", "https://a.example.org/x"}}) {
        CHECK(mirrors.apply(Url::parse(address)).str() == mirrored);
    }
}

TEST_CASE("credentials are not part of an address's text, and stay within its origin") {
    const auto url = Url::parse("https://me:secret@example.org/simple/a/#top");
    CHECK(url.str() == "https://example.org/simple/a/");
    CHECK(url.resolve("/b").credentials() == "me:secret");
    CHECK(url.resolve("https://example.org:8443/b").credentials().empty());
    CHECK(url.resolve("https://files.example.org/b").credentials().empty());
}

TEST_CASE("an origin is the same in any case, and with its scheme's port written out") {
    const auto url = Url::parse("https://me:secret@Example.org/simple/");
    CHECK(url.resolve("https://example.org:443/b").credentials() == "me:secret");
    CHECK(url.resolve("https://example.org:80/b").credentials().empty());
    CHECK(Url::parse("http://localhost:80/").origin() == Url::parse("http://localhost/").origin());
}

TEST_CASE("links are resolved as a browser would") {
    const auto page = Url::parse("https://example.org/whl/cu118/torch/");
    for (const auto& [link, target] : std::vector<std::pair<std::string, std::string>>{
             {"../../a%2Bb.whl#sha256=0", "https://example.org/whl/a%2Bb.whl"},
             {"./a b.whl", "https://example.org/whl/cu118/torch/a%20b.whl"},
             {"//files.example.org/a.whl", "https://files.example.org/a.whl"},
             {"/a.whl?key=1", "https://example.org/a.whl?key=1"}}) {
        CHECK(page.resolve(link).str() == target);
    }
}

TEST_CASE("a server cannot link to a local file or to a local server") {
    for (const auto* link : {"file:///a.whl", "http://127.0.0.1:8/a.whl"}) {
        CHECK(error_code_of([&] { Url::parse("https://example.org/").resolve(link); }) == Code::network);
    }
}

TEST_CASE("paths are added before the query") {
    const auto url = Url::parse("https://example.org/a?key=1");
    CHECK((url / "b").with_suffix(".metadata").str() == "https://example.org/a/b.metadata?key=1");
    CHECK((Url::parse("https://example.org/a/?key=1") / "b").str() == "https://example.org/a/b?key=1");
    CHECK(Url::parse("file:///a b/c%2B").file_path() == "/a b/c+");
}

} // namespace gpuenv::fetch
