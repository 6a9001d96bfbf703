from pyspark.ml.util import *
