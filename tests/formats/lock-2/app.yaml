python: "3.11"
packages: [ctranslate2==4.5.0, "requests[socks]"]
