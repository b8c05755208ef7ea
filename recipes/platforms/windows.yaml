sources:
  libraries: the DLLs in NVIDIA's wheels for Windows, and in conda-forge's cudatoolkit
  opens: the strings of cuDNN 8.9 and 9.1
  windows: >-
    the names that MinGW-w64 and Wine both have, and more that the wheels in tests/real import; without the C++ runtime
    and the parts of DirectX that Windows does not come with
  driver: the DLLs that NVIDIA's installer puts in System32
  conda: the file lists of conda-forge's packages
  packages: the wheels for Windows on the Python index; TensorFlow's guide "GPU support on native Windows"
platforms: windows-x86_64

# The names of DLLs are in lower case.
libraries:
  cudart:
    sonames: {"10.0": "cudart64_10{minor}.dll", "11.0": cudart64_110.dll, "12.0": "cudart64_{major}.dll"}
  cublas:
    sonames: {"10.0": cublas64_100.dll, "10.1": ["cublas64_{major}.dll", "cublaslt64_{major}.dll"]}
  cufft:
    sonames:
      "10.0": cufft64_100.dll
      "10.1": [cufft64_10.dll, cufftw64_10.dll]
      "12.0": [cufft64_11.dll, cufftw64_11.dll]
      "13.0": [cufft64_12.dll, cufftw64_12.dll]
  curand:
    sonames: {"10.0": curand64_100.dll, "10.1": curand64_10.dll}
  cusolver:
    sonames:
      "10.0": cusolver64_100.dll
      "10.1": cusolver64_10.dll
      "11.1": [cusolver64_11.dll, cusolvermg64_11.dll]
      "13.0": [cusolver64_12.dll, cusolvermg64_12.dll]
  cusparse:
    sonames: {"10.0": cusparse64_100.dll, "10.1": "cusparse64_{major}.dll", "13.0": cusparse64_12.dll}
  nvrtc:
    sonames: {"10.0": "nvrtc64_{major}{minor}_0.dll", "11.2": nvrtc64_112_0.dll, "12.0": "nvrtc64_{major}0_0.dll"}
    parts: nvrtc-builtins*
  nvjitlink:
    sonames: {"12.0": "nvjitlink_{major}0_0.dll"}
  nvjpeg:
    sonames: {"10.1": "nvjpeg64_{major}.dll"}
  npp:
    sonames:
      "10.1": ["nppc64_{major}.dll", "nppial64_{major}.dll", "nppicc64_{major}.dll", "nppidei64_{major}.dll",
               "nppif64_{major}.dll", "nppig64_{major}.dll", "nppim64_{major}.dll", "nppist64_{major}.dll",
               "nppisu64_{major}.dll", "nppitc64_{major}.dll", "npps64_{major}.dll"]
  ptxas:
    tools: [bin/ptxas.exe, bin/nvlink.exe, nvvm/libdevice/libdevice.10.bc]
  cudnn:
    sonames: {"10": "cudnn64_{library}.dll"}
    parts: cudnn_*
    opens: zlibwapi.dll
  cutensor:
    sonames: {"11": [cutensor.dll, cutensormg.dll]}
  cusparselt:
    sonames: {"12": cusparselt.dll}
  # CUPTI's DLL has another name in each release, and the wheels that use it carry it.
  cupti: {linux-only: true}
  cufile: {linux-only: true}
  nvshmem: {linux-only: true}
  nvtx: {linux-only: true}

system:
  windows: [acledit.dll, aclui.dll, activeds.dll, adsldpc.dll, advapi32.dll, advpack.dll, amsi.dll, api-ms-win-*,
            apphelp.dll, atl.dll, atmlib.dll, authz.dll, avicap32.dll, avifil32.dll, avrt.dll, bcrypt.dll,
            bcryptprimitives.dll, bluetoothapis.dll, bthprops.cpl, cabinet.dll, cfgmgr32.dll, cldapi.dll,
            clusapi.dll, combase.dll, comctl32.dll, comdlg32.dll, compstui.dll, computecore.dll, comsvcs.dll,
            connect.dll, coremessaging.dll, credui.dll, crypt32.dll, cryptbase.dll, cryptdlg.dll, cryptdll.dll,
            cryptext.dll, cryptnet.dll, cryptsp.dll, cryptui.dll, d2d1.dll, d3d10.dll, d3d10_1.dll, d3d10core.dll,
            d3d11.dll, d3d12.dll, d3d8thk.dll, d3d9.dll, d3dcompiler_47.dll, davclnt.dll, dbgcore.dll, dbgeng.dll,
            dbghelp.dll, dciman32.dll, dcomp.dll, ddraw.dll, devobj.dll, dhcpcsvc.dll, dhcpcsvc6.dll, dinput.dll,
            dinput8.dll, directml.dll, dnsapi.dll, dpnaddr.dll, dpnet.dll, dpnhupnp.dll, dpnlobby.dll, dpvoice.dll,
            dsound.dll, dsquery.dll, dsrole.dll, dssenh.dll, dsuiext.dll, dwmapi.dll, dwrite.dll, dxcore.dll,
            dxgi.dll, dxva2.dll, esent.dll, evr.dll, ext-ms-*, faultrep.dll, feclient.dll, fltlib.dll, fontsub.dll,
            fwpuclnt.dll, gdi32.dll, gdiplus.dll, glu32.dll, gpkcsp.dll, hal.dll, hid.dll, hlink.dll, hnetcfg.dll,
            httpapi.dll, icmp.dll, icu.dll, icuin.dll, icuuc.dll, imagehlp.dll, imm32.dll, inetcomm.dll,
            inetmib1.dll, infosoft.dll, initpki.dll, inseng.dll, iphlpapi.dll, iprop.dll, jsproxy.dll, kerberos.dll,
            kernel32.dll, kernelbase.dll, ksuser.dll, ktmw32.dll, loadperf.dll, localspl.dll, logoncli.dll,
            lz32.dll, magnification.dll, mapi32.dll, mciavi32.dll, mcicda.dll, mciqtz32.dll, mciseq.dll,
            mciwave.dll, mf.dll, mf3216.dll, mfcore.dll, mfplat.dll, mfplay.dll, mfreadwrite.dll, mfsensorgroup.dll,
            mgmtapi.dll, midimap.dll, mlang.dll, mmdevapi.dll, mpr.dll, mprapi.dll, msacm32.dll, msado15.dll,
            msasn1.dll, mscat32.dll, mscms.dll, mscoree.dll, msctf.dll, msdmo.dll, msdrm.dll, msftedit.dll,
            mshtml.dll, msi.dll, msimg32.dll, msimtf.dll, msisip.dll, msls31.dll, mspatcha.dll, msports.dll,
            msrle32.dll, mssign32.dll, mssip32.dll, mstask.dll, msv1_0.dll, msvcp60.dll, msvcp_win.dll, msvcrt.dll,
            msvfw32.dll, msvidc32.dll, mswsock.dll, mtxdm.dll, ncrypt.dll, nddeapi.dll, netapi32.dll, netcfgx.dll,
            netprofm.dll, netutils.dll, newdev.dll, normaliz.dll, npptools.dll, ntdll.dll, ntdsapi.dll, ntprint.dll,
            odbc32.dll, odbcbcp.dll, odbccp32.dll, ole32.dll, oleacc.dll, oleaut32.dll, olecli32.dll, oledb32.dll,
            oledlg.dll, olesvr32.dll, opengl32.dll, pathcch.dll, pdh.dll, pidgen.dll, powrprof.dll, printui.dll,
            prntvpt.dll, projectedfslib.dll, propsys.dll, psapi.dll, pstorec.dll, qmgr.dll, quartz.dll, query.dll,
            qwave.dll, rasapi32.dll, rasdlg.dll, regapi.dll, resutils.dll, riched20.dll, rpcns4.dll, rpcrt4.dll,
            rsaenh.dll, rstrtmgr.dll, rtutils.dll, samcli.dll, samlib.dll, scarddlg.dll, sccbase.dll, schannel.dll,
            schedsvc.dll, scrobj.dll, scrrun.dll, sechost.dll, secur32.dll, security.dll, sensapi.dll, serialui.dll,
            setupapi.dll, sfc.dll, sfc_os.dll, shcore.dll, shdocvw.dll, shell32.dll, shfolder.dll, shlwapi.dll,
            slbcsp.dll, slc.dll, snmpapi.dll, softpub.dll, spoolss.dll, srclient.dll, srvcli.dll, sspicli.dll,
            sti.dll, sxs.dll, t2embed.dll, tapi32.dll, tbs.dll, tdh.dll, traffic.dll, twinapi.appcore.dll,
            twinapi.dll, ucrtbase.dll, uiautomationcore.dll, url.dll, urlmon.dll, user32.dll, userenv.dll,
            usp10.dll, utildll.dll, uxtheme.dll, version.dll, virtdisk.dll, vssapi.dll, wbemcomn.dll, wcmapi.dll,
            wdscore.dll, webauthn.dll, webservices.dll, websocket.dll, wecapi.dll, wer.dll, wevtapi.dll,
            wiaservc.dll, wimgapi.dll, winbio.dll, windowscodecs.dll, winhttp.dll, winhvplatform.dll, wininet.dll,
            winmm.dll, winscard.dll, winspool.drv, winsta.dll, wintrust.dll, winusb.dll, wkscli.dll, wlanapi.dll,
            wlanui.dll, wldap32.dll, wldp.dll, wmi.dll, wofutil.dll, wow64.dll, wow64cpu.dll, wow64win.dll,
            wpdshext.dll, ws2_32.dll, wscapi.dll, wsdapi.dll, wsmsvc.dll, wsock32.dll, wtsapi32.dll, xaudio2_8.dll,
            xaudio2_9.dll, xinput1_4.dll, xinput9_1_0.dll, xmllite.dll, xolehlp.dll, xpsprint.dll, xpsservices.dll]
  driver: [nvapi64.dll, nvcuda.dll, nvcuvid.dll, nvencodeapi64.dll, nvml.dll, nvofapi64.dll, nvoptix.dll, opencl.dll,
           vulkan-1.dll]
  plugins: [msmpi.dll, impi.dll, nvinfer*, nvonnxparser*, tbb*, avcodec*, avdevice*, avfilter*, avformat*, avutil*,
            swresample*, swscale*, amdhip*, hip*, sycl*, ze_loader.dll]
  conda:
    concrt140.dll: vc14_runtime
    libiomp5md.dll: intel-openmp
    msvcp140.dll: vc14_runtime
    msvcp140_1.dll: vc14_runtime
    msvcp140_2.dll: vc14_runtime
    msvcp140_atomic_wait.dll: vc14_runtime
    msvcp140_codecvt_ids.dll: vc14_runtime
    vcomp140.dll: vcomp14
    vcruntime140.dll: vc14_runtime
    vcruntime140_1.dll: vc14_runtime
    vcruntime140_threads.dll: vc14_runtime
    zlibwapi.dll: libzlib-wapi

packages:
  - names: torch
    # It opens every one as it is imported.
    loads: "torch/lib/*.dll"
    kernels-in: "torch/lib/torch_cuda*.dll"
  - {names: torchvision, loads: "torchvision/_C*.pyd"}
  - {names: xformers, loads: xformers/_C.pyd, kernels-in: xformers/_C.pyd}
  - names: bitsandbytes
    one-of: {file: "bitsandbytes/libbitsandbytes_cuda{major}{minor}.dll", follows: torch}
    optional: "bitsandbytes/libbitsandbytes_*.dll"
  - names: onnxruntime-gpu
    loads: ["*/onnxruntime_providers_shared.dll", "*/onnxruntime_providers_cuda.dll"]
    optional: "*/onnxruntime_providers_tensorrt.dll"
  - names: [tensorflow, tensorflow-gpu, tf-nightly]
    loads: "*/_pywrap_tensorflow_internal.pyd"
    kernels-in: "*/_pywrap_tensorflow_internal.pyd"
    releases:
      - {versions: ">=2.11", without-cuda: true}
  - {names: [xgboost, xgboost-cu1*], loads: xgboost/lib/xgboost.dll, kernels-in: xgboost/lib/xgboost.dll}
  # Its editor needs MFC, and its many modules are imported one at a time.
  - {names: pywin32, imports: [], optional: "pythonwin/*"}
