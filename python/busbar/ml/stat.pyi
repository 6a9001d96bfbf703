from pyspark.ml.stat import *
