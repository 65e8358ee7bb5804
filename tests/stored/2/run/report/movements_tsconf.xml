<?xml version='1.0' encoding='UTF-8'?>
<timeseries date="1970-01-01T00:00:00+00:00" version="1.0">
  <tracksource sample-type="Discontinuous Rate" source-url="file:///study/run/report/speed.csv" time-column="0">
    <property key="provider" value="mpi.eudico.client.annotator.timeseries.csv.CSVServiceProvider" />
    <track derivative="0" name="right_hand speed">
      <property key="detect-range" value="false" />
      <sample-position>
        <pos col="1" row="0" />
      </sample-position>
      <description />
      <units>m/s</units>
      <range max="0.223" min="0.0" />
      <color>255,110,70</color>
    </track>
    <track derivative="0" name="left_hand speed">
      <property key="detect-range" value="false" />
      <sample-position>
        <pos col="2" row="0" />
      </sample-position>
      <description />
      <units>m/s</units>
      <range max="0.223" min="0.0" />
      <color>90,170,255</color>
    </track>
  </tracksource>
</timeseries>