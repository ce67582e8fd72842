exports_files(["packages.txt"])
