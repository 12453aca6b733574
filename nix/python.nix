# dbproof as a Python package, and the interpreters that hold it.
{ pkgs }:
let
  inherit (pkgs) lib;
  python = pkgs.python313;
  ps = python.pkgs;
  pins = import ./pins.nix;

  wheel =
    pname: module: tags:
    ps.buildPythonPackage {
      inherit pname;
      inherit (pins.${pname}) version;
      format = "wheel";
      src = pkgs.fetchPypi (
        tags
        // {
          inherit pname;
          inherit (pins.${pname}) version sha256;
          format = "wheel";
          dist = tags.python;
        }
      );
      # hdrhistogram declares pbr and setuptools, and imports neither.
      dontCheckRuntimeDeps = true;
      pythonImportsCheck = [ module ];
    };

  # nixpkgs lacks it. Its one extension needs only the C library.
  hdrhistogram = wheel "hdrhistogram" "hdrh.histogram" {
    python = "cp313";
    abi = "cp313";
    platform = "manylinux1_x86_64.manylinux_2_28_x86_64.manylinux_2_5_x86_64";
  };

  # nixpkgs' own may be older than pyproject.toml allows.
  pymysql = wheel "pymysql" "pymysql" {
    python = "py3";
    abi = "none";
    platform = "any";
  };

  dbproof = ps.buildPythonPackage {
    pname = "dbproof";
    version = builtins.head (builtins.match ".*__version__ = \"([^\"]+)\".*" (builtins.readFile ../bench/dbproof/__init__.py));
    pyproject = true;
    # Without data/, so that a new result rebuilds nothing.
    src = lib.fileset.toSource {
      root = ../.;
      fileset = lib.fileset.unions [
        ../bench
        ../pyproject.toml
        ../README.md
        ../LICENSE
      ];
    };
    build-system = [ ps.hatchling ];
    dependencies = [
      hdrhistogram
      ps.platformdirs
      ps.psutil
      ps.pydantic
      pymysql
      ps.rich
      ps.scipy
      ps.vl-convert-python
    ];
    # They only download.
    pythonRemoveDeps = [
      "jgo"
      "py-rattler"
    ];
    pythonImportsCheck = [ "dbproof.engine.run" ];
  };

  forSite = [
    dbproof
    ps.jinja2
    ps.mkdocs
    ps.mkdocs-jupyter
    ps.mkdocs-material
  ];
in
{
  inherit dbproof;
  site = python.withPackages (_: forSite);
  dev = python.withPackages (
    _:
    forSite
    ++ [
      ps.hypothesis
      ps.mypy
      ps.pytest
    ]
  );
}
