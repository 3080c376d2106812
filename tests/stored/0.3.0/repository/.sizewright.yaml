include: [apps]
ignore: [archive]
generated: [rendered, "!rendered/kept.yaml"]
urls: [https://git.example.com/mirror/deploy]
