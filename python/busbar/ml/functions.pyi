from pyspark.ml.functions import *
