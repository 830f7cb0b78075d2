# Only looks for a package, in one place. REQUEST is the list of find_package's arguments.
cmake_minimum_required(VERSION 3.13)
project(finder NONE)
set_property(GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS TRUE)
find_package(${REQUEST} REQUIRED CONFIG PATHS ${PREFIX} NO_DEFAULT_PATH)
