# The index and channel that gpuenv uses when the user has configured none. They are what pip and a
# conda client report with their configuration switched off, never this machine's own mirror.

set(GPUENV_DEFAULT_INDEX_URL "" CACHE STRING "The default Python index; empty to ask pip")
set(GPUENV_DEFAULT_CONDA_URL "" CACHE STRING "The default conda-forge channel; empty to ask a conda client")

if(NOT GPUENV_DEFAULT_INDEX_URL)
  foreach(pip "pip3" "pip" "python3;-m;pip")
    execute_process(COMMAND env -i "PATH=$ENV{PATH}" PIP_CONFIG_FILE=/dev/null COLUMNS=1000 ${pip} install --help
                    OUTPUT_VARIABLE help ERROR_QUIET)
    if(help MATCHES "--index-url[^(]*\\(default:?[ \n]+(https://[^) \n]+)\\)")
      set_property(CACHE GPUENV_DEFAULT_INDEX_URL PROPERTY VALUE "${CMAKE_MATCH_1}")
      break()
    endif()
  endforeach()
endif()
if(NOT GPUENV_DEFAULT_INDEX_URL)
  message(FATAL_ERROR "pip did not report its default index. Install pip, or pass -DGPUENV_DEFAULT_INDEX_URL=URL.")
endif()

if(NOT GPUENV_DEFAULT_CONDA_URL)
  set(channel "https://prefix.dev/conda-forge")
  foreach(client "micromamba;config;list;--all;--no-rc;--no-env" "mamba;config;list;--all;--no-rc;--no-env"
                 "conda;config;--describe;channel_alias")
    execute_process(COMMAND ${client} OUTPUT_VARIABLE settings ERROR_QUIET)
    if(settings MATCHES "channel_alias: (https://[^/ \n]+)")
      set(channel "${CMAKE_MATCH_1}/conda-forge")
      break()
    endif()
  endforeach()
  set_property(CACHE GPUENV_DEFAULT_CONDA_URL PROPERTY VALUE "${channel}")
endif()
