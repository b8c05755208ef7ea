sources:
  stands-in-for: README.md in opencv/opencv-python, which says that its four packages all install cv2

packages:
  - {names: opencv-*python*, imports: cv2, conda-names: py-opencv, optional: "cv2/qt/*", twins-may-differ: true}
  - {names: opencv-contrib-python, stands-in-for: [opencv-python, opencv-contrib-python-headless, opencv-python-headless]}
  - {names: opencv-contrib-python-headless, stands-in-for: opencv-python-headless}
  - {names: opencv-python, stands-in-for: opencv-python-headless}
