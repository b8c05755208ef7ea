sources:
  imports: keras/src/backend/config.py in keras-team/keras

packages:
  - names: keras
    releases:
      # Importing it needs the back end that KERAS_BACKEND names. Its first use takes one that is installed.
      - {versions: ">=3", imports: []}
