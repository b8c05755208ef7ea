# CTranslate2 and torch share one cuDNN, in either import order.
python: "3.11"
packages: [faster-whisper==1.1.0, ctranslate2==4.5.0, torch==2.5.1]
